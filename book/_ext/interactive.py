"""Practice boxes, animations and the explorer: their directives, and the scripts that they need."""

from pathlib import Path
from typing import Any

import browser_files
import execution
import practising
import showing
import widgets
from docutils import nodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment

FOLDER = "browser"  # within _static
LIBRARIES = {"practice": "editor.js", "explore": "charts.js"}


def kinds(tree: nodes.document) -> set[str]:
    return {node["kind"] for node in tree.findall(widgets.widget)} - {"draft"}


def pages_with_libraries(env: BuildEnvironment) -> set[str]:
    """The set is an attribute of the environment, which Sphinx keeps between builds."""
    return vars(env).setdefault("pages_with_libraries", set())


def note_needs(app: Sphinx, tree: nodes.document) -> None:
    if kinds(tree) & set(LIBRARIES):
        pages_with_libraries(app.env).add(app.env.docname)


def add_libraries(app: Sphinx, env: BuildEnvironment) -> None:
    """A draft fetches only for a page that it runs, so `make lab` never waits for a network."""
    pages = pages_with_libraries(env)
    may_fetch = any(execution.may_run(env, page) for page in pages)
    if pages and app.builder.name == "html" and browser_files.obtain(may_fetch):
        browser_files.publish(Path(app.outdir, "_static", FOLDER))


def add_scripts(app: Sphinx, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    """Each page loads only what it uses. A script copes if its library is missing."""
    if tree is None or not kinds(tree):
        return
    used = sorted(kinds(tree))
    app.add_css_file("interactive.css")
    libraries = [f"{FOLDER}/{LIBRARIES[kind]}" for kind in used if kind in LIBRARIES]
    present = [name for name in libraries if Path(app.outdir, "_static", name).exists()]
    scripts = [f"{kind}.js" for kind in used]
    for name in [*present, "interactive.js", *scripts]:
        app.add_js_file(name, loading_method="defer")


def _nothing(writer: Any, node: nodes.Node) -> None:
    """Leave the children to speak for a widget."""


def setup(app: Sphinx) -> None:
    app.add_node(
        widgets.widget,
        html=(widgets.open_widget, widgets.close_widget),
        latex=(_nothing, _nothing),
    )
    app.add_directive("practice", practising.Practice)
    app.add_directive("watch", showing.Watch)
    app.add_directive("explore", showing.Explore)
    app.connect("doctree-read", note_needs)
    app.connect("env-updated", add_libraries)
    app.connect("doctree-resolved", practising.attach_notebooks, priority=900)
    app.connect("html-page-context", add_scripts)
