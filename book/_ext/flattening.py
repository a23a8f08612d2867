"""Rewrite a resolved page as the plain Markdown and code that every notebook viewer can show."""

from collections.abc import Iterable, Iterator
from textwrap import indent
from urllib.parse import urljoin

import boxes
import execution
import macros
from docutils import nodes
from nbformat import NotebookNode, v4
from sphinx import addnodes
from sphinx.environment import BuildEnvironment
from sphinx.util import logging

logger = logging.getLogger(__name__)

Block = str | NotebookNode  # a paragraph, a formula or the like in Markdown; or a code cell


def cells(blocks: Iterable[Block]) -> list[NotebookNode]:
    """Join each run of Markdown into one cell. A heading starts another."""
    result: list[NotebookNode] = []
    for block in blocks:
        if not isinstance(block, str):
            result.append(block)
        elif not result or result[-1].cell_type == "code" or block.startswith("#"):
            result.append(v4.new_markdown_cell(block))
        else:
            result[-1].source += "\n\n" + block
    return result


def quotation(text: str) -> str:
    return indent(text, "> ", predicate=lambda line: True)  # blank lines too


def escaped(text: str) -> str:
    """Text in which Markdown will find no emphasis, code, formula, table or tag."""
    for mark in "\\*_`$|":
        text = text.replace(mark, "\\" + mark)
    return text.replace("<", "&lt;")


class Page:
    """Turns one page's tree into blocks, taking code cells from its executed notebook."""

    def __init__(self, env: BuildEnvironment, name: str, executed: NotebookNode) -> None:
        self.env, self.name, self.executed = env, name, executed
        self.macros = macros.configured(env.config)

    def blocks(self, children: Iterable[nodes.Node], depth: int = 0) -> list[Block]:
        return [block for node in children for block in self._blocks(node, depth)]

    def _blocks(self, node: nodes.Node, depth: int) -> Iterable[Block]:
        match node:
            case nodes.Element() if "notebook" in node:  # it brings its own cells
                return node["notebook"]
            case nodes.section():
                return self.blocks(node.children, depth + 1)
            case nodes.title():
                return [self._heading(node, depth)]
            case nodes.container() if node.get("nb_element") == "cell_code":
                captions = [self._caption(caption) for caption in node.findall(nodes.caption)]
                return [self._code(node), *captions]
            case nodes.Admonition():
                return self._box(node)
            case nodes.bullet_list() | nodes.enumerated_list():
                return self._items(node)
            case nodes.container() | nodes.compound() | nodes.definition_list():
                return self.blocks(node.children, depth)
            case nodes.definition_list_item() | nodes.definition():
                return self.blocks(node.children, depth)
            case nodes.Invisible() | addnodes.toctree():
                return []
        return [self._leaf(node)]

    def _leaf(self, node: nodes.Node) -> str:
        match node:
            case nodes.paragraph():
                return self.inline(node.children)
            case nodes.term() | nodes.rubric():
                return f"**{self.inline(node.children)}**"
            case nodes.math_block():
                number = boxes.number(self.env, self.name, node) if node.get("label") else ""
                tag = f" \\tag{{{number}}}" if number else ""
                return f"$${self._formula(node)}{tag}$$"
            case nodes.literal_block():
                language = node.get("language", "").replace("ipython3", "python")
                return f"```{language}\n{node.astext().rstrip()}\n```"
            case nodes.block_quote():
                return quotation(self._markdown(node))
            case nodes.table():
                return self._table(node)
            case nodes.transition():
                return "---"
        logger.warning(f"a notebook has no plain form for <{type(node).__name__}>", location=node)
        return node.astext()

    def _markdown(self, node: nodes.Node) -> str:
        return "\n\n".join(map(str, self.blocks(node.children)))

    def _heading(self, title: nodes.title, depth: int) -> str:
        number = boxes.section_number(self.env, self.name, title.parent)
        parts = ["#" * depth, number, self.inline(title.children)]
        return " ".join(part for part in parts if part)

    def _items(self, node: nodes.Element) -> Iterator[Block]:
        for position, item in enumerate(node.children, node.get("start", 1)):
            mark = f"{position}. " if isinstance(node, nodes.enumerated_list) else "- "
            yield mark + indent(self._markdown(item), " " * len(mark)).lstrip()

    def _table(self, table: nodes.table) -> str:
        rows = []
        for row in table.findall(nodes.row):
            rows.append([self._markdown(entry).replace("\n", " ") for entry in row.children])
        rows.insert(1, ["---"] * len(rows[0]))
        text = "\n".join("| " + " | ".join(row) + " |" for row in rows)
        if isinstance(table[0], nodes.title):
            return f"{self.inline(table[0].children)}\n\n{text}"
        return text

    def _box(self, box: nodes.Element) -> list[Block]:
        if box.tagname == "proof_node":  # only a wrapper
            return self.blocks(box.children)
        blocks = self.blocks(boxes.body(box))
        if boxes.is_proof(box):
            return blocks
        title = self.inline(boxes.title(self.env, self.name, box), links=False)
        blocks.insert(0, f"**{title.strip()}**")
        if "solution" in box["classes"]:
            return blocks
        return [
            quotation(cell.source) if cell.cell_type == "markdown" else cell
            for cell in cells(blocks)
        ]

    def _code(self, node: nodes.Element) -> NotebookNode:
        source = self.executed.cells[node["cell_index"]]
        cell = v4.new_code_cell(source.source, metadata={"tags": source.metadata.get("tags", [])})
        if self.executed.metadata.has_run:
            cell.update(outputs=source.outputs, execution_count=source.execution_count)
        if execution.has_tag(cell, "hide-input"):
            cell.metadata.jupyter = {"source_hidden": True}
        return cell

    def _caption(self, caption: nodes.caption) -> str:
        number = boxes.number(self.env, self.name, caption.parent)
        return f"<small>**Figure {number}.** {self.inline(caption.children)}</small>"

    def inline(self, children: Iterable[nodes.Node], links: bool = True) -> str:
        return "".join(self._inline(node, links) for node in children)

    def _inline(self, node: nodes.Node, links: bool) -> str:
        match node:
            case nodes.Text():
                return escaped(node.astext())
            case nodes.math():
                return f"${self._formula(node)}$"
            case nodes.literal():
                return f"`{node.astext()}`"
            case nodes.emphasis():
                return f"*{self.inline(node.children, links)}*"
            case nodes.strong():
                return f"**{self.inline(node.children, links)}**"
            case nodes.reference() if links and (address := self._address(node)):
                return f"[{self.inline(node.children)}](<{address}>)"
        return self.inline(node.children, links)

    def _address(self, link: nodes.reference) -> str:
        """A notebook travels alone, so it links into the book only if the book has an address."""
        target = link.get("refuri", "")
        site = self.env.config.html_baseurl
        if target.startswith(("http:", "https:", "mailto:")):
            return target
        if site and target and not target.startswith("#"):
            return urljoin(f"{site.rstrip('/')}/{self.name}.html", target)
        return ""

    def _formula(self, node: nodes.Node) -> str:
        """On one line, or the marks of a surrounding quotation would land inside it."""
        return " ".join(macros.expand(node.astext(), self.macros).split())
