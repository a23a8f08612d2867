"""Theorems, proofs, exercises and solutions, as the notebooks and the PDF need to know them."""

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment


def number(env: BuildEnvironment, page: str, node: nodes.Element) -> str:
    """The number that the site gives a box, figure or equation, such as "5.2"; or ""."""
    for numbers in env.toc_fignumbers.get(page, {}).values():
        for name in node["ids"]:
            if name in numbers:
                return ".".join(map(str, numbers[name]))
    return ""


def section_number(env: BuildEnvironment, page: str, section: nodes.Element) -> str:
    """The number of a chapter or a section, such as "5" or "5.2"; or ""."""
    if page not in env.toc_secnumbers:
        return ""
    is_whole_page = isinstance(section.parent, nodes.document)
    anchor = "" if is_whole_page else "#" + section["ids"][0]
    numbers = env.toc_secnumbers[page].get(anchor) or ()
    return ".".join(map(str, numbers))


def is_proof(node: nodes.Node) -> bool:
    return isinstance(node, nodes.admonition) and "proof" in node["classes"]


def title(env: BuildEnvironment, page: str, box: nodes.Element) -> list[nodes.Node]:
    """A box's whole title. The extensions leave its kind and number for the writer to add."""
    heading = box[0] if box.children else None
    if not isinstance(heading, nodes.title):
        return [nodes.Text(box.tagname.title())]  # a note or a warning
    given = [child.deepcopy() for child in heading.children]
    kind = "exercise" if "exercise" in box["classes"] else box.get("realtype")
    if not kind or heading.astext().startswith("Exercise"):
        return given
    kind_and_number = f"{kind.title()} {number(env, page, box)}".strip()
    return [nodes.Text(kind_and_number), *given]


def body(box: nodes.Element) -> list[nodes.Node]:
    """What a box holds, without its title or the section that the extensions wrap it in."""
    content: list[nodes.Node] = []
    for child in box.children:
        if isinstance(child, nodes.section):
            content += child.children
        elif not isinstance(child, nodes.title):
            content.append(child)
    return content


def finish_proofs(app: Sphinx, tree: nodes.document) -> None:
    """Set "Proof." in italics, and close the proof with a square."""
    for proof in list(tree.findall(is_proof)):
        opening = proof[0]
        rest = opening[0].removeprefix("Proof.")
        if rest == " Of ":  # it stands apart from its statement, to which a reference follows
            opening[:1] = [nodes.emphasis(text="Proof"), nodes.Text(" of ")]
        else:
            opening[:1] = [nodes.emphasis(text="Proof."), nodes.Text(rest)]
        if not isinstance(proof[-1], nodes.paragraph):
            proof += nodes.paragraph()
        proof[-1] += [nodes.Text(" "), nodes.math(text=r"\square", classes=["qed"])]


def setup(app: Sphinx) -> None:
    app.connect("doctree-read", finish_proofs, priority=400)  # before the page's maths is counted
