"""Repairs to the pages that the theme and its extensions write."""

import re
from functools import cache
from typing import Any

import boxes
from decks import html, is_lecture
from docutils import nodes
from sphinx.application import Sphinx
from sphinx.builders import Builder
from sphinx.util.logging import getLogger

REPEATED_IDS = {"proof", "proof-content", "exercise-content", "solution-content"}
ASSUMED_IMPORTS = {"np": "import numpy as np", "td": "import tdlambda as td"}
THEBE_SETTINGS = ('<script type="text/x-thebe-config">', "<script>kernelName")


def tidy_tree(app: Sphinx, tree: nodes.document, page: str) -> None:
    """Drop the id that every box of a kind shares, and the settings of Thebe, which is off."""
    for node in list(tree.findall(nodes.Element)):
        if isinstance(node, nodes.raw) and node.astext().lstrip().startswith(THEBE_SETTINGS):
            node.parent.remove(node)
        elif not node["names"]:  # a section headed "Proof" keeps its id
            node["ids"] = [name for name in node["ids"] if name not in REPEATED_IDS]


def check_numbers(app: Sphinx, tree: nodes.document, page: str) -> None:
    """Sphinx would print "Section %s", with no warning, for a heading that has no number."""
    for node in tree.findall(nodes.literal):
        if "std-numref" in node["classes"]:
            getLogger(__name__).warning("a numref's target has no number", location=page)


def fold_boxes(app: Sphinx, tree: nodes.document, page: str) -> None:
    """Fold each solution with the browser's own <details>, whose whole title opens it."""
    if app.builder.format != "html" or is_lecture(page):
        return
    for box in list(tree.findall(nodes.Admonition)):
        if "dropdown" not in box["classes"]:
            continue
        title = nodes.inline("", "", *boxes.title(app.env, page, box))
        for link in list(title.findall(nodes.reference)):  # or a click would follow it instead
            link.parent.replace(link, link.children)
        classes = " ".join(name for name in box["classes"] if name != "dropdown")
        opening = f'<details class="admonition folded {classes}"><summary class="admonition-title">'
        parts = [html(opening), title, html("</summary>"), *boxes.body(box), html("</details>")]
        box.parent.replace(box, nodes.container("", *parts, ids=box["ids"]))


def mark_previews(app: Sphinx, tree: nodes.document, page: str) -> None:
    """Mark each reference to a numbered thing, for _static/previews.js to show it in place."""
    numbered: set[str] = set()
    for kinds in app.env.toc_fignumbers.values():
        for numbers in kinds.values():
            numbered.update(numbers)
    for link in tree.findall(nodes.reference):
        anchor = link.get("refid") or link.get("refuri", "").partition("#")[2]
        if anchor in numbered:
            link["classes"].append("previewed")


def complete_examples(app: Sphinx, tree: nodes.document) -> None:
    """Open each `>>>` example with the imports that it assumes, so that a copy of it runs."""
    for block in tree.findall(nodes.FixedTextElement):
        example = block.astext()
        if not example.startswith(">>> "):
            continue
        missing = [
            f">>> {statement}\n"
            for name, statement in ASSUMED_IMPORTS.items()
            if re.search(rf"\b{name}\.", example) and statement not in example
        ]
        block.rawsource = "".join(missing) + example  # Sphinx colours it only if the two agree
        block[:] = [nodes.Text(block.rawsource)]


def is_thebe(script: Any) -> bool:
    name_and_text = f"{script.filename} {script.attributes.get('body')}"
    return "thebe" in name_and_text.lower()


def drop_thebe(app: Sphinx, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    """Thebe's script is added to every page, where it throws an error."""
    scripts = context["script_files"]
    scripts[:] = [script for script in scripts if not is_thebe(script)]


def load_trees_once(app: Sphinx, builder: Builder) -> None:
    """Sphinx loads a whole page afresh for each numbered reference to it: half of a rebuild."""
    if builder.format == "html":
        app.env.get_doctree = cache(app.env.get_doctree)  # type: ignore[method-assign]


def setup(app: Sphinx) -> None:
    app.set_html_assets_policy("always")  # a preview or a search brings formulas to any page
    app.connect("doctree-read", complete_examples)
    app.connect("write-started", load_trees_once)
    app.connect("doctree-resolved", tidy_tree, priority=800)
    app.connect("doctree-resolved", check_numbers)
    app.connect("doctree-resolved", mark_previews)
    app.connect("doctree-resolved", fold_boxes, priority=920)  # after the notebook and the index
    app.connect("html-page-context", drop_thebe, priority=900)
