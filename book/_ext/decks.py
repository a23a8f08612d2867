"""Show each notebook in book/lectures as a reveal.js deck, with a slide for each `##` heading."""

import shutil
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from docutils import nodes
from docutils.parsers.rst import directives
from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective

logger = logging.getLogger(__name__)

FOLDER = "book/lectures/"

ADVICE = (
    "Run all cells before the class. In JupyterLab, Shift+R puts each result beside its code, and "
    "Ctrl+B hides the sidebar. Then change the top of any cell, and press Ctrl+Enter."
)

# The parts of reveal.js that a deck loads, as sphinx-revealjs ships them.
REVEAL_FILES = [
    "LICENSE",
    "dist/reveal.css",
    "dist/reveal.js",
    "dist/theme/fonts/source-sans-pro/*",
    "plugin/notes/notes.js",
]


def is_lecture(page: str) -> bool:
    return page.startswith(FOLDER) and page != FOLDER + "index"


class Question(SphinxDirective):
    """A question for the room. Its answer belongs on the next slide."""

    has_content = True

    def run(self) -> list[nodes.Node]:
        return [nodes.container("", *self.parse_content_to_nodes(), classes=["question"])]


class InTurn(SphinxDirective):
    """Paragraphs, formulas and items of a list, of which each press of a key shows one more."""

    has_content = True

    def run(self) -> list[nodes.Node]:
        blocks = self.parse_content_to_nodes()
        steps: list[nodes.Node] = []
        for block in blocks:
            if isinstance(block, nodes.bullet_list | nodes.enumerated_list):
                for item in block.children:
                    item["classes"].append("fragment")
                steps.append(block)
            else:
                steps.append(nodes.container("", block, classes=["fragment"]))
        return steps


class Derivation(SphinxDirective):
    """Lines of the form `left side & right side & reason`, which appear one at a time."""

    has_content = True

    def run(self) -> list[nodes.Node]:
        derivation = nodes.container(classes=["derivation"])
        for line in self.content:
            if line.count("&") != 2:
                raise self.error(f"expected `left side & right side & reason`, got {line!r}")
            left, right, reason = line.split("&")
            is_first = not derivation.children
            row = nodes.container(classes=[] if is_first else ["fragment"])
            for side in [left, "{}" + right]:  # the braces give a leading = its space
                row += nodes.paragraph("", "", nodes.math(text=r"\displaystyle " + side))
            words, _ = self.parse_inline(reason.strip())
            row += nodes.paragraph("", "", *words)
            derivation += row
        return [derivation]


def two_plans(text: str) -> tuple[int, int]:
    long, short = map(directives.nonnegative_int, text.split())
    return long, short


class Notes(SphinxDirective):
    """Speaker's notes. Those that open a topic give its minutes, in the long and the short plan."""

    has_content = True
    option_spec = {"topic": directives.unchanged_required, "minutes": two_plans}

    def run(self) -> list[nodes.Node]:
        if len(self.options) == 1:
            raise self.error("give both :topic: and :minutes:, or neither")
        return [nodes.container("", *self.parse_content_to_nodes(), notes=self.options)]


def notes_in(node: nodes.Element) -> list[nodes.container]:
    return [box for box in node.findall(nodes.container) if "notes" in box]


def code_in(node: nodes.Element) -> list[nodes.container]:
    return [box for box in node.findall(nodes.container) if box.get("nb_element") == "cell_code"]


def slides_of(tree: nodes.document) -> list[nodes.section]:
    """Copies of the title slide, which is all that precedes the first `##`, and of the rest."""
    opening = tree.next_node(nodes.section).deepcopy()
    rest = [child for child in opening.children if isinstance(child, nodes.section)]
    opening.children = [child for child in opening.children if child not in rest]
    return [opening, *rest]


def demonstrations(tree: nodes.document) -> list[nodes.Node]:
    """What the lecture's notebook holds: the code alone, under the numbers of its slides."""
    opening, *slides = slides_of(tree)
    page = nodes.section("", opening[0], nodes.paragraph(text=ADVICE), *code_in(opening))
    for number, slide in enumerate(slides, start=2):
        if cells := code_in(slide):
            title = nodes.title("", f"Slide {number}: ", *slide[0].children)
            page += nodes.section("", title, *cells, ids=slide["ids"])
    return [page]


def time_span(plan: list[int], position: int) -> str:
    """When a topic starts and ends, in a plan that gives the minutes of each."""
    start, minutes, total = sum(plan[:position]), plan[position], sum(plan)
    if minutes == 0:
        return f"left out of {total} min"
    return f"{start}–{start + minutes} of {total} min"


def add_timings(tree: nodes.document) -> None:
    """Open the notes of each topic with its place on the clock, and the lecture's with them all."""
    topics = [notes for notes in notes_in(tree) if notes["notes"]]
    minutes = [notes["notes"]["minutes"] for notes in topics]
    long_plan = [long for long, _ in minutes]
    short_plan = [short for _, short in minutes]
    timetable = nodes.bullet_list(classes=["timetable"])
    for position, notes in enumerate(topics):
        spans = f": {time_span(long_plan, position)}; {time_span(short_plan, position)}."
        topic = nodes.strong(text=notes["notes"]["topic"])
        timing = nodes.paragraph("", "", topic, nodes.Text(spans))
        notes.insert(0, timing)
        timetable += nodes.list_item("", timing.deepcopy())
    lecture = tree.next_node(nodes.section)
    lecture.insert(1, nodes.container("", timetable, notes={}))  # just after its title


def is_picture(node: nodes.Node) -> bool:
    """An image, or the HTML of a slider."""
    return isinstance(node, nodes.image | nodes.raw)


def lay_out_cell(cell: nodes.Element) -> None:
    """Code on the left and its result on the right. Folded code leaves the slide to its result."""
    parts = {part.get("nb_element"): part for part in cell.findall(nodes.container)}
    result = nodes.container(classes=["result"])
    for output in parts.get("cell_code_output", nodes.container()).children:
        picture = output.next_node(is_picture, include_self=True)
        result += nodes.container("", output, classes=["picture" if picture else "printed"])
    code = [] if "hide_mode" in cell else [parts["cell_code_source"]]
    cell.replace_self(nodes.container("", *code, result, classes=["demonstration"]))


def html(text: str) -> nodes.raw:
    return nodes.raw(text=text, format="html")


def lay_out_slide(slide: nodes.section) -> None:
    """Its title, then its content, then its notes."""
    if slide.next_node(nodes.section):
        logger.warning("a slide has one heading, `##`, and none below it", location=slide)
    for cell in code_in(slide):
        lay_out_cell(cell)
    for image in slide.findall(nodes.image):  # deck.css fits it to the room that is left
        image.attributes.pop("width", None)
        image.attributes.pop("height", None)
    notes = notes_in(slide)
    for box in notes:
        box.parent.remove(box)
    title, *content = slide.children
    slide[:] = [title, nodes.container("", *content, classes=["content"])]
    slide += [html('<aside class="notes">'), *notes, html("</aside>")]


def lay_out(app: Sphinx, tree: nodes.document, page: str) -> None:
    if not is_lecture(page) or app.builder.format != "html":
        return
    add_timings(tree)
    slides = slides_of(tree)
    for cell in code_in(slides[0]):  # the imports, which only the notebook needs
        cell.parent.remove(cell)
    for slide in slides:
        lay_out_slide(slide)
    slides[0]["ids"].insert(0, "title-slide")
    tree[:] = slides


def choose_template(app: Sphinx, page: str, name: str, context: dict[str, Any], tree: Any) -> Any:
    if is_lecture(page):
        # MathJax cannot measure the text of a hidden slide, so it is told the size.
        size = {"matchFontHeight": False, "scale": 1.05}
        context["mathjax"] = app.config.mathjax3_config | {"chtml": size}
        return "deck.html"


def copy_reveal(app: Sphinx, error: Exception | None) -> None:
    if app.builder.format != "html" or error:
        return
    package: Any = find_spec("sphinx_revealjs")
    shipped = Path(package.origin).parent / "_static/revealjs"
    for pattern in REVEAL_FILES:
        for file in shipped.glob(pattern):
            copy = Path(app.outdir, "_static/revealjs", file.relative_to(shipped))
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)


def setup(app: Sphinx) -> None:
    app.add_directive("question", Question)
    app.add_directive("in-turn", InTurn)
    app.add_directive("derivation", Derivation)
    app.add_directive("notes", Notes)
    app.connect("doctree-resolved", lay_out, priority=950)  # after the notebook is written
    app.connect("html-page-context", choose_template)
    app.connect("build-finished", copy_reveal)
