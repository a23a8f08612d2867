"""The directive `{practice} name`, which sets the exercise of book/practice/name.py."""

import inspect
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import flattening
import notebooks
import recordings
import tdgrade
import widgets
from docutils import nodes
from execution import BOOK, KERNEL, may_run
from nbformat import v4
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective
from tdgrade.cells import released

FOLDER = BOOK / "practice"
CLASSIC = "td_lambda_convergence"
CHECK = """\
# Run this cell to check {name}.
import tdlambda as td

td.course.check("{name}", {name}, "{cases}")"""


def names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("[a-z]*.py"))


def module(name: str) -> ModuleType:
    if str(BOOK) not in sys.path:
        sys.path.append(str(BOOK))
    return import_module(f"practice.{name}")


def solution(name: str) -> Any:
    return getattr(module(name), name)


def starter(name: str) -> str:
    """The solution as an assignment would hand it out."""
    cell = v4.new_code_cell(inspect.getsource(solution(name)))
    cell.metadata.nbgrader = {"solution": True}
    return f"import numpy as np\n\n\n{released(cell).rstrip()}\n"


def cases(name: str) -> str:
    """What `td.course.check` needs, made as for an assignment."""

    def compute() -> str:
        public = solution(name).graded.public()
        return tdgrade.pack({name: public})

    shared = sorted(FOLDER.glob("_*.py"))
    return widgets.kept(name, [FOLDER / f"{name}.py", *shared, *widgets.GRADER_FILES], compute)


class Practice(SphinxDirective):
    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        name = self.arguments[0]
        if name not in names():
            raise self.error(f"there is no practice box {name!r}; there are {', '.join(names())}")
        docstring = str(module(name).__doc__).strip()
        title, *task, hint = docstring.split("\n\n")
        box = nodes.admonition(classes=["practice"], ids=[nodes.make_id(f"practice-{name}")])
        self.set_source_info(box)
        box += nodes.title(text=f"Practice: {title}")
        box += self.parse_text_to_nodes("\n\n".join(task))
        box += nodes.container("", *self.parse_text_to_nodes(f"*Hint.* {hint}"), classes=["nudge"])

        data = {"name": name, "starter": starter(name), "cases": cases(name)}
        if name == CLASSIC:
            compute = recordings.classic_study if may_run(self.env, self.env.docname) else None
            data["study"] = widgets.kept("classic-study", [Path(recordings.__file__)], compute)
        cells = [
            widgets.code_cell(data["starter"]),
            widgets.code_cell(CHECK.format(**data), hidden=True),
        ]
        code = nodes.literal_block(data["starter"], data["starter"], language="python")
        box += widgets.widget("", code, kind="practice", data=data, notebook=cells)
        return [box]


def attach_notebooks(app: Sphinx, tree: nodes.document, page: str) -> None:
    """Give each box a notebook of its own, into which the page puts the reader's code."""
    for node in tree.findall(widgets.widget):
        if node["kind"] == "practice" and app.builder.name == "html":
            writer = flattening.Page(app.env, page, executed=v4.new_notebook())
            box = node.parent
            cells = notebooks.student_cells(app.config, writer.blocks([box]))
            node["data"]["notebook"] = v4.new_notebook(cells=cells, metadata={"kernelspec": KERNEL})
