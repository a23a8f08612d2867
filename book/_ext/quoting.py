"""The `book` directive: a chapter's statement, equation or figure, quoted by label in a lecture."""

import re
from typing import Any

import boxes
from docutils import nodes
from docutils.parsers.rst import directives
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.transforms.post_transforms import SphinxPostTransform
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective

logger = logging.getLogger(__name__)

# The stop or comma that closes a formula, and any \end{...} after it. "\right." has no stop.
LAST_STOP = re.compile(r"(?<!\\right)[.,;]\s*(?P<end>\\end\{\w+\}\s*)?$")


class Quote(SphinxDirective):
    """Leaves a placeholder, since the chapter may not have been read or numbered yet."""

    required_arguments = 1
    has_content = True  # a figure's caption on the slide
    option_spec = {"start-at": directives.unchanged, "end-before": directives.unchanged}

    def run(self) -> list[nodes.Node]:
        placeholder = nodes.container(quotes=self.arguments[0], options=self.options)
        self.set_source_info(placeholder)
        placeholder += self.parse_content_to_nodes()
        return [placeholder]


class FillQuotes(SphinxPostTransform):
    default_priority = 1  # before the references and outputs within a quotation are resolved
    formats = ("html",)

    def run(self, **kwargs: Any) -> None:
        for placeholder in list(self.document.findall(nodes.container)):
            if "quotes" not in placeholder:
                continue
            try:
                quoted = quotation(self.env, placeholder)
            except LookupError as error:
                logger.warning(str(error), location=placeholder)
                continue
            for link in quoted.findall(addnodes.pending_xref):
                link["refdoc"] = self.env.docname
            for element in quoted.findall(nodes.Element):
                element["ids"] = []
            placeholder.replace_self(quoted)


def labelled(env: BuildEnvironment, label: str) -> tuple[str, nodes.Element]:
    """The page that holds a label, and the statement, equation or figure that bears it."""
    figures = env.domaindata["std"]["anonlabels"]
    equations = env.domaindata["math"]["objects"]
    statements = getattr(env, "proof_list", {})
    pages = {name: page for name, (page, _) in (figures | equations).items()}
    pages |= {name: box["docname"] for name, box in statements.items()}
    if label in pages:
        for node in env.get_doctree(pages[label]).findall(nodes.Element):
            is_quotable = isinstance(node, nodes.figure | nodes.math_block) or "realtype" in node
            if is_quotable and label in [node.get("label"), *node["names"]]:
                return pages[label], node
    raise LookupError(f"the book has no statement, equation or figure labelled {label!r}")


def quotation(env: BuildEnvironment, placeholder: nodes.Element) -> nodes.Element:
    page, original = labelled(env, placeholder["quotes"])
    if isinstance(original, nodes.math_block):
        without_stop = LAST_STOP.sub(r"\g<end>", original.astext())  # it has left its sentence
        return equation(without_stop, boxes.number(env, page, original))
    if isinstance(original, nodes.figure):
        return figure(original.deepcopy(), boxes.number(env, page, original), placeholder)
    return statement(env, page, original, placeholder["options"])


def equation(tex: str, number: str) -> nodes.Element:
    """A formula beside the number that it has in the book."""
    formula = nodes.math_block(text=tex, nowrap=False, number=None)
    return nodes.container("", formula, nodes.paragraph(text=f"({number})"), classes=["equation"])


def figure(copy: nodes.figure, number: str, placeholder: nodes.Element) -> nodes.Element:
    """The picture, over the placeholder's caption or else the book's."""
    books_caption = copy.next_node(nodes.caption)
    books_caption.parent.remove(books_caption)
    words = placeholder[0] if placeholder.children else books_caption
    name = nodes.strong(text=f"Figure {number}. ")
    picture = nodes.container("", *copy.children, classes=["picture"])
    caption = nodes.paragraph("", "", name, *words.children, classes=["caption"])
    return nodes.container("", picture, caption, classes=["quoted-figure"])


def statement(
    env: BuildEnvironment, page: str, original: nodes.Element, options: dict[str, str]
) -> nodes.Element:
    title = nodes.rubric("", "", *boxes.title(env, page, original))
    body = nodes.container("", *boxes.body(original.deepcopy()))
    for formula in list(body.findall(nodes.math_block)):
        if formula.get("label"):
            numbered = equation(formula.astext(), boxes.number(env, page, formula))
            formula.parent.replace(formula, numbered)
    if "start-at" in options:
        start_at(body, options["start-at"])
    if "end-before" in options:
        end_before(body, options["end-before"])
    if options:
        title += nodes.Text(", in part")
    return nodes.container("", title, body, classes=["statement"])


def start_at(body: nodes.Element, phrase: str) -> None:
    """Drop all that precedes the phrase. A list keeps its numbers."""
    text = text_with(body, phrase)
    node = rewrite(text, text[text.index(phrase) :])
    while node is not body:
        parent, dropped = node.parent, position(node)
        if isinstance(parent, nodes.enumerated_list):
            parent["start"] = parent.get("start", 1) + dropped
        del parent[:dropped]
        node = parent


def end_before(body: nodes.Element, phrase: str) -> None:
    """Drop the phrase and all that follows, and an item that this leaves empty."""
    text = text_with(body, phrase)
    node = rewrite(text, text[: text.index(phrase)])
    while node is not body:
        parent, place = node.parent, position(node)
        del parent[place + 1 :]
        if not node.astext().strip():
            del parent[place]
        node = parent


def text_with(body: nodes.Element, phrase: str) -> nodes.Text:
    for paragraph in body.findall(nodes.paragraph):
        join_lines(paragraph)
    for text in body.findall(nodes.Text):
        if phrase in text:
            return text
    raise LookupError(f"the statement does not have the words {phrase!r}")


def rewrite(text: nodes.Text, words: str) -> nodes.Node:
    """Put other words in a text's place, and return their node."""
    node = nodes.Text(words)
    text.parent[position(text)] = node
    return node


def position(node: nodes.Node) -> int:
    """Not `index`, to which two equal pieces of text are the same."""
    return [child is node for child in node.parent.children].index(True)


def join_lines(paragraph: nodes.Element) -> None:
    """Each line of the source is a node, and a phrase may run from one to the next."""
    joined: list[nodes.Node] = []
    for node in paragraph.children:
        if joined and isinstance(joined[-1], nodes.Text) and isinstance(node, nodes.Text):
            node = nodes.Text(f"{joined.pop()}{node}".replace("\n", " "))
        joined.append(node)
    paragraph[:] = joined


def setup(app: Sphinx) -> None:
    app.add_directive("book", Quote)
    app.add_post_transform(FillQuotes)
