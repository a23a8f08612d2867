"""Give each executed page a clean notebook, and the buttons that download and launch it.

The notebook is made from the page as Sphinx has resolved it, so its numbers are the site's.
"""

import re
from copy import deepcopy
from pathlib import Path
from typing import Any

import decks
import downloads
import flattening
import nbformat
from docutils import nodes
from execution import KERNEL
from nbformat import NotebookNode, v4
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.errors import ConfigError

FOLDER = "notebooks"  # within the site
BRANCH = "built-notebooks"  # where .github/workflows/pages.yml puts that folder

INSTALL_CELL = """\
from importlib.metadata import distributions

if not list(distributions(name="tdlambda")):
    %pip install --quiet "tdlambda[gymnasium] @ {address}\""""


def check_addresses(app: Sphinx, config: Config) -> None:
    """These go into links and into a command that students run, so they must be plain."""
    if site(config) and not re.fullmatch(r"https?://[\w.:-]+(/[\w.~%-]+)*", site(config)):
        raise ConfigError(f"the site's address must be like https://HOST/PATH: {site(config)!r}")
    address = repository(config)
    if address and not re.fullmatch(r"https://[\w.:-]+(/[\w.-]+){2,}", address):
        raise ConfigError(f"repository.url must be like https://HOST/OWNER/NAME, got {address!r}")
    branch = str(config.html_theme_options["repository_branch"])
    if not re.fullmatch(r"[\w./-]+", branch):
        raise ConfigError(f"repository.branch must be the name of a branch, got {branch!r}")


def site(config: Config) -> str:
    return (config.html_baseurl or "").rstrip("/")


def repository(config: Config) -> str:
    return (config.html_theme_options["repository_url"] or "").rstrip("/").removesuffix(".git")


def package_address(config: Config) -> str:
    """Where pip can find the package: on the site, or else in the repository; or ""."""
    if site(config):
        return f"{site(config)}/{downloads.FOLDER}/{downloads.WHEEL}"
    if repository(config):
        return f"git+{repository(config)}@{config.html_theme_options['repository_branch']}"
    return ""


def file_name(app: Sphinx, page: str) -> str:
    """Where a page's notebook lies within FOLDER, or "" if the page has none."""
    if app.builder.name == "html" and str(app.env.doc2path(page)).endswith(".ipynb"):
        return page.removeprefix("book/") + ".ipynb"
    return ""


def install_cells(config: Config) -> list[NotebookNode]:
    """What opens each notebook that a student gets. `make lab` leaves these cells out."""
    page = f"[Set up]({site(config)}/book/setup.html)" if site(config) else "“Set up”"
    note = (
        "This notebook needs the package `tdlambda`, which is not on PyPI. "
        f"The page {page} of the course's site says how to run it, on your computer or on Colab."
    )
    cells = [v4.new_markdown_cell(note, id="install-note")]
    if address := package_address(config):
        cells[0].source += " If the package is missing, the next cell installs it."
        cells.append(v4.new_code_cell(INSTALL_CELL.format(address=address), id="install"))
    for cell in cells:
        cell.metadata.update(tags=["install"], editable=False)  # grading skips them
    return cells


def student_cells(config: Config, blocks: list[flattening.Block]) -> list[NotebookNode]:
    """All the cells of a notebook that holds these blocks, with ids that no build changes."""
    own_cells = deepcopy(flattening.cells(blocks))  # since two notebooks may share a block
    cells = install_cells(config) + own_cells
    for position, cell in enumerate(cells):
        cell.id = f"cell-{position}"
    return cells


def references(app: Sphinx, page: str) -> list[nodes.Node]:
    """A closing section with the works that the page cites."""
    domain: Any = app.env.get_domain("cite")
    citing = [reference for reference in domain.citation_refs if reference.docname == page]
    keys = {cited.key for reference in citing for cited in reference.targets}
    entries = [
        domain.backend.paragraph(citation.formatted_entry)
        for citation in domain.citations
        if citation.key in keys
    ]
    title = nodes.title(text="References")
    return [nodes.section("", title, *entries, ids=["references"])] if entries else []


def write_notebook(app: Sphinx, tree: nodes.document, page: str) -> None:
    if not (name := file_name(app, page)):
        return
    executed = nbformat.read(Path(app.outdir).parent / "jupyter_execute" / f"{page}.ipynb", 4)
    writer = flattening.Page(app.env, page, executed)
    if decks.is_lecture(page):
        blocks = writer.blocks(decks.demonstrations(tree))
    else:
        blocks = writer.blocks(tree.children) + writer.blocks(references(app, page), depth=1)
    notebook = v4.new_notebook(cells=student_cells(app.config, blocks))
    notebook.metadata.update(kernelspec=KERNEL, language_info={"name": "python"})
    path = Path(app.outdir, FOLDER, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, path)


def add_buttons(app: Sphinx, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    """The theme's own buttons would hand out the source, with its directives and citation keys."""
    if tree is None or not (name := file_name(app, page)):
        return
    download = context["pathto"](f"{FOLDER}/{name}", resource=True)
    context["notebook"] = download  # for templates/deck.html
    buttons = [_link("Notebook", download, "fas fa-download", "download-notebook-button")]
    if repository(app.config).startswith("https://github.com/"):
        project = repository(app.config).removeprefix("https://github.com/")
        colab = f"https://colab.research.google.com/github/{project}/blob/{BRANCH}/{name}"
        buttons.append(_link("Colab", colab, "fas fa-play", "colab-button"))
    context["header_buttons"] = buttons + context["header_buttons"]


def _link(text: str, url: str, icon: str, label: str) -> dict[str, Any]:
    return {"type": "link", "text": text, "url": url, "icon": icon, "label": label}


def setup(app: Sphinx) -> None:
    app.connect("config-inited", check_addresses)
    app.connect("doctree-resolved", write_notebook, priority=900)
    app.connect("html-page-context", add_buttons, priority=600)
