"""Fill each assignment's page from its handout, and offer the handout for download.

Only the handout is read into the book, so no solution can reach a page or the search index.
"""

import os
import re
from pathlib import Path

import nbformat
import notebooks
import widgets
from sphinx.application import Sphinx
from tdgrade.assignment import CASES_ID, Assignment

MARKER = re.compile(r"^<!-- handout of (\S+) -->$", re.MULTILINE)


def handout_of(source: Path) -> nbformat.NotebookNode:
    """Making one runs the model answers, so it is kept until what it depends on changes."""
    files = [source, *widgets.GRADER_FILES]
    handout = widgets.kept(source.stem, files, lambda: Assignment(source).handout())
    return nbformat.from_dict(handout)


def is_on_the_page(cell: nbformat.NotebookNode) -> bool:
    """The page leaves out what is of use only in a notebook."""
    is_blank_answer = cell.source == "YOUR ANSWER HERE"
    is_for_checking = cell.id == CASES_ID or cell.source.startswith("td.course.check")
    return not (is_blank_answer or is_for_checking)


def as_markdown(cell: nbformat.NotebookNode) -> str:
    return cell.source if cell.cell_type == "markdown" else f"```python\n{cell.source}\n```"


def page_text(app: Sphinx, page: str, source: Path) -> str:
    app.env.note_dependency(str(source))
    handout = handout_of(source)
    text = "\n\n".join(as_markdown(cell) for cell in handout.cells if is_on_the_page(cell))
    title, _, body = text.partition("\n")
    handout.cells = notebooks.install_cells(app.config) + handout.cells
    path = Path(app.doctreedir, "handouts", source.name)
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(handout, path)
    page_folder = Path(app.srcdir, page).parent
    link = Path(os.path.relpath(path, page_folder)).as_posix()
    download = (
        f"Work in the notebook {{download}}`{source.name} <{link}>`. "
        "{ref}`setup` says how to run it. This page is a copy."
    )
    return "\n\n".join([title, download, body])


def fill(app: Sphinx, page: str, text: list[str]) -> None:
    text[0] = MARKER.sub(lambda match: page_text(app, page, Path(app.srcdir, match[1])), text[0])


def setup(app: Sphinx) -> None:
    app.connect("source-read", fill)
