"""Index the site with Pagefind, a passage at a time, so that a result leads to the very place.

A passage is a paragraph, a statement, a caption, a table's row, a slide or an entry of the manual.
Each is shown to Pagefind as a tiny page of its own. _static/search.js lists the results.
"""

import re
import subprocess
import tempfile
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import NamedTuple

import boxes
import decks
import pagefind_bin
from docutils import nodes
from docutils.utils.math.tex2unichar import mathalpha
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment

PRIVATE_USE = 0xF0000  # the first of Unicode's characters that mean nothing; search.js knows it too

TINY_PAGE = """\
<html lang="en"><body data-pagefind-body>
<div data-pagefind-ignore>
<i data-pagefind-meta="title">{title}</i> <i data-pagefind-filter="name">{name}</i>
<i data-pagefind-meta="link">{link}</i> <i data-pagefind-meta="place">{place}</i>
<i data-pagefind-meta="partners">{partners}</i>
</div>
<p>{text}</p>
</body></html>"""

tiny_pages: list[str] = []


class Passage(NamedTuple):
    start: nodes.Element
    text: str
    title: str = ""
    name: str = ""  # a number, a term or a function's name; a search for it finds this first


def unsearchable(text: str) -> str:
    """The text in characters that Pagefind carries along as one word, but does not index."""
    codes = map(ord, text)
    return "".join(chr(code if code >= PRIVATE_USE else PRIVATE_USE + code) for code in codes)


def formula(tex: str) -> str:
    """A lone letter is text, so that "λ-return" is found. Other formulas are only for display."""
    if len(tex) == 1:
        return tex
    if tex.startswith("\\") and tex[1:] in mathalpha:
        return mathalpha[tex[1:]]
    return unsearchable(f"\\({tex}\\)")


def is_left_out(node: nodes.Node) -> bool:
    """Markup, speaker's notes, the code of a figure, and what a cell prints."""
    if not isinstance(node, nodes.Element):
        return False
    is_folded_code = node.get("nb_element") == "cell_code_source" and "hide_mode" in node.parent
    return (
        isinstance(node, nodes.raw | nodes.Invisible | nodes.image)
        or "notes" in node
        or "toctree-wrapper" in node["classes"]
        or "output" in node["classes"]
        or is_folded_code
    )


def words(node: nodes.Node) -> str:
    if is_left_out(node):
        return ""
    match node:
        case nodes.Text():
            return node.astext()
        case nodes.math():
            return formula(node.astext())
        case nodes.math_block():
            return " … "
        case nodes.TextElement():
            return "".join(map(words, node.children))
    return " ".join(map(words, node.children))


def passages(env: BuildEnvironment, page: str, node: nodes.Node) -> Iterator[Passage]:
    if not isinstance(node, nodes.Element) or is_left_out(node):
        return
    number = boxes.number(env, page, node)
    inner: list[nodes.Node] = []  # the parts of the node that hold passages of their own
    match node:
        case nodes.section() if decks.is_lecture(page):
            inner = [child for child in node if isinstance(child, nodes.section)]
            yield Passage(node, " ".join(words(child) for child in node if child not in inner))
        case nodes.section() if node.children and isinstance(node[0], nodes.title):
            inner = node.children
            number = boxes.section_number(env, page, node)
            yield Passage(node, words(node[0]), heading(env, page, node), number)
        case addnodes.desc():
            signature, content = node[0], node[-1]
            inner = [child for child in content if isinstance(child, addnodes.desc)]
            text = " ".join(words(child) for child in content if child not in inner)
            name = signature["fullname"]
            yield Passage(signature, f"{name}: {text}", f"{signature['module']}.{name}", name)
        case nodes.Admonition() if number:
            inner = list(node.findall(nodes.math_block))
            title = "".join(map(words, boxes.title(env, page, node)))
            yield Passage(node, " ".join(map(words, boxes.body(node))), title, number)
        case nodes.figure():
            yield Passage(node, words(node.next_node(nodes.caption)), f"Figure {number}", number)
        case nodes.math_block() if number:
            text = f"{formula(node.astext())} ({number})"  # Pagefind drops a page with no word
            yield Passage(node, text, f"Equation {number}", number)
        case nodes.definition_list_item():
            term = words(node[0])
            yield Passage(node[0], words(node), term, term)
        case nodes.paragraph() | nodes.literal_block() | nodes.row():
            yield Passage(node, words(node))
        case _:
            inner = node.children
    for child in inner:
        yield from passages(env, page, child)


def heading(env: BuildEnvironment, page: str, section: nodes.section) -> str:
    return f"{boxes.section_number(env, page, section)} {words(section[0])}".strip()


def place(env: BuildEnvironment, page: str, node: nodes.Element) -> str:
    """The headings of the page and of the section in which a node stands."""
    headings: list[str] = []
    while node:
        if isinstance(node, nodes.section) and isinstance(node[0], nodes.title):
            headings.insert(0, heading(env, page, node))
        node = node.parent
    return " › ".join(headings[:2])


def collect(app: Sphinx, tree: nodes.document, page: str) -> None:
    """Give each passage of a page an id, and keep it for the index."""
    if app.builder.format != "html":
        return
    for count, passage in enumerate(passages(app.env, page, tree)):
        ids = passage.start["ids"]
        if not ids:
            ids.append(f"passage-{count}")
        anchor = f"#/{ids[0]}" if decks.is_lecture(page) else f"#{ids[0]}"
        # To Pagefind "Borkar–Meyn" is one word, which "Meyn" would not find.
        second_names = re.findall(r"\w–([A-Z]\w+)", f"{passage.title} {passage.text}")
        tiny_page = TINY_PAGE.format(
            text=escape(passage.text),
            title=escape(passage.title),
            name=escape(passage.name),
            partners=" ".join(second_names),
            link=unsearchable(f"{page}.html{anchor}"),
            place=unsearchable(place(app.env, page, passage.start)),
        )
        tiny_pages.append(tiny_page)


def write_index(app: Sphinx, error: Exception | None) -> None:
    if app.builder.format != "html" or error:
        return
    with tempfile.TemporaryDirectory() as folder:
        for count, text in enumerate(tiny_pages):
            Path(folder, f"{count}.html").write_text(text, "utf-8")
        # Without a limit there would be a file for each of some thousands of passages.
        options = ["--silent", "--max-fragments=200", f"--output-path={app.outdir / 'pagefind'}"]
        subprocess.run([pagefind_bin.get_executable(), "--site", folder, *options], check=True)


def setup(app: Sphinx) -> None:
    app.connect("doctree-resolved", collect, priority=910)  # before solutions are folded
    app.connect("build-finished", write_index)
