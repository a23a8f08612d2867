"""An assignment's source notebook, and the students' notebooks that are made from it."""

from __future__ import annotations

import contextlib
import copy
import functools
import io
import linecache
import math
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import nbformat
import numpy as np

from tdlambda.course.calling import call, plain
from tdlambda.course.checker import agree

from . import cells, first_edition
from .files import digest
from .functions import SECONDS, Function, is_right, leaves, pack

FORMAT = 2  # of released notebooks and release folders; raise it only with a way to read the old
COLUMNS = ["student", "name", "status", "total", "out of", "file", "notes"]
CASES_ID = "public-cases"
_PYTHON = {"name": "python3", "display_name": "Python 3", "language": "python"}
Numbers = dict[str, Any] | str  # by name, or as the text of their cell
_LABEL = re.compile(r"^\*\*(\d+\w?)[ .*]", re.MULTILINE)  # as in "**2a (4 points).**"
_CHECK = re.compile(r"""td\.course\.check\(["'](\w+)["'], \w+(, CASES)?\)""")


@dataclass(frozen=True)
class Question:
    """`kind` is "function", "number", "test" or "written"; `label` is as printed, such as "2a"."""

    name: str
    kind: str
    points: float
    label: str = ""
    text: str = ""
    is_task: bool = False


@contextlib.contextmanager
def _blaming(place: str) -> Iterator[None]:
    """Turn whatever the author's code raises into a message that says where."""
    try:
        with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            yield
    except Exception as error:
        kind = "" if type(error) is ValueError else f"{type(error).__name__}: "
        raise ValueError(f"{place}: {kind}{error}") from None


class Assignment:
    """A notebook with solutions. The grading page of the manual lists its conventions."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with _blaming(f"{path} is not a readable notebook"):
            self.notebook = nbformat.v4.upgrade(nbformat.read(path, as_version=4))
        self.notebook.metadata.setdefault("kernelspec", _PYTHON)  # or Jupyter asks each student
        stamp = self.notebook.metadata.setdefault("tdlambda", nbformat.NotebookNode())
        if "format" in stamp:
            raise ValueError(f"{path} is a handout, not the source of an assignment")
        self.name = stamp.setdefault("assignment", path.stem)
        self.cells: dict[str, Any] = {}  # those that have a name
        for i, cell in enumerate(self.notebook.cells):
            with _blaming(self._place(i)):
                self._admit(cell)
        if not any(map(cells.is_question, self.notebook.cells)):
            raise ValueError(f"{path} is not the source of an assignment: it has no questions")
        headings = (re.match(r"\s*# (.+)", c.source) for c in self._released("markdown"))
        self.title = next((match[1].strip() for match in headings if match), self.name)
        # A source from the first edition declares nothing, and names each cell that matters.
        declares = any("tdgrade" in cell.source for cell in self.notebook.cells)
        self.first_edition = not declares and {"setup", "numbers", "variants"} <= set(self.cells)
        self.namespace = self._run({}, private=True)
        self.functions: dict[str, Function] = {}
        self.questions = list(self._questions())

    def _admit(self, cell: Any) -> None:
        cells.read_role(cell)
        cells.validate(cell)
        if not (name := cells.name(cell)):
            return
        if name in self.cells:
            raise ValueError(f"an earlier cell is also named {name}")
        if cells.is_question(cell) and name.lower() in COLUMNS:
            raise ValueError(f"{name} is a column of the gradebook; choose another name")
        self.cells[name] = cell

    def _place(self, index: int) -> str:
        return f"{self.path}, cell {index + 1}"

    def _released(self, kind: str = "") -> list[Any]:
        kept = (c for c in self.notebook.cells if not cells.tagged(c, "instructor"))
        return [cell for cell in kept if kind in ("", cell.cell_type)]

    def is_experiment(self, cell: Any) -> bool:
        """Whether a cell only shows something, so that no mark depends on it."""
        unnamed = self.first_edition and not cells.name(cell)
        return unnamed or cells.tagged(cell, "experiment") or bool(_CHECK.fullmatch(cell.source))

    def _run(self, numbers: Numbers, private: bool = False) -> dict[str, Any]:
        """The names that the source defines. `private` includes the instructor's cells."""
        *_, (_, namespace) = self._stages(numbers, private)
        return namespace

    def _stages(self, numbers: Numbers, private: bool = False) -> Iterator[tuple[Any, Any]]:
        """Run the source, giving each cell and the names that are defined by its end."""
        namespace: dict[str, Any] = {"__name__": "__main__", "display": print}
        for i, cell in enumerate(self.notebook.cells):
            skipped = self.is_experiment(cell) or (cells.tagged(cell, "instructor") and not private)
            if cell.cell_type == "code" and not skipped:
                source = _with_numbers(cell, numbers)
                source = re.sub(r"(?m)^(%matplotlib|%config|%load_ext|[%!]pip)\b.*", "", source)
                file = f"<cell {digest(source)}>"  # `edited` looks for the text under this name
                linecache.cache[file] = (len(source), None, source.splitlines(True), file)
                with _blaming(self._place(i)):
                    exec(compile(source, file, "exec"), namespace)
            yield cell, namespace

    def _questions(self) -> Iterator[Question]:
        label, text = "", ""
        for i, cell in enumerate(self.notebook.cells):
            if cell.cell_type == "markdown" and not cells.tagged(cell, "instructor"):
                shown = cells.released(cell).replace(cells.TEXT_STUB, "").strip()
                if labels := _LABEL.findall(shown):
                    label = labels[-1]
                text = f"{text}\n\n{shown}".strip()
            if cells.is_question(cell):
                with _blaming(self._place(i)):
                    name, kind = str(cells.name(cell)), self._kind(cell)
                points, is_task = cells.flags(cell)["points"], cells.flags(cell).get("task", False)
                yield Question(name, kind, float(points), label, text, is_task)
                text = ""

    def _kind(self, cell: Any) -> str:
        name = str(cells.name(cell))
        if cells.is_test(cell):
            return "test"
        if cell.cell_type != "code" or cells.flags(cell).get("task"):
            return "written"
        if cells.tagged(cell, "by-hand"):
            return "written"
        if name not in self.namespace:
            if cells.tagged(cell, "automatic"):
                raise ValueError(f"it does not define {name}; to mark it yourself, add: by hand")
            return "written"  # nbgrader's "manually graded answer"
        if not callable(solution := self.namespace[name]):
            _number(name, solution)
            return "number"
        if hasattr(solution, "graded"):
            self.functions[name] = solution.graded
        elif self.first_edition and name in first_edition.exercises():
            self.functions[name] = first_edition.function(name, solution)
        else:
            raise ValueError(
                f"the function {name} has no inputs; in a later ### INSTRUCTOR cell, call "
                f"tdgrade.graded({name}, generator)"
            )
        return "function"

    @functools.cached_property
    def public(self) -> dict[str, Any]:
        """Each function's public cases."""
        found = {}
        for name, function in self.functions.items():
            with _blaming(f"{self.path}, {name}"):
                found[name] = function.public()
        return found

    @functools.cached_property
    def packed(self) -> str:
        return pack(self.public)

    def hidden(self, name: str, secret: int) -> Any:
        """One function's hidden cases."""
        with _blaming(f"{self.path}, {name}"):
            return self.functions[name].hidden(secret)

    @property
    def has_variants(self) -> bool:
        return "variant" in self.namespace

    def draw(self, seed: list[int]) -> dict[str, Any]:
        """The numbers of one variant."""
        with _blaming(f"{self.path}, variant(rng)"):
            if "numbers" not in self.cells:
                raise ValueError("it needs a cell of defaults that begins: ### NUMBERS")
            numbers = self.namespace["variant"](np.random.default_rng(seed))
            defaults = re.findall(r"(?m)^(\w+) *=", self.cells["numbers"].source)
            if set(numbers) != set(defaults):
                raise ValueError(f"it must return a dict of exactly {', '.join(defaults)}")
            return {name: np.asarray(numbers[name]).tolist() for name in defaults}

    def answers(self, numbers: Numbers) -> dict[str, Any]:
        """What the model solutions give for each numerical question."""
        found = self._run(numbers)
        with _blaming(f"{self.path}, with the numbers {numbers or 'as written'}"):
            names = [question.name for question in self.questions if question.kind == "number"]
            return {name: _number(name, found[name]) for name in names}

    def model_code(self) -> list[tuple[int, str]]:
        """The cells of a perfect submission, each with its place in the source."""
        code = [c for c in self._released("code") if not self.is_experiment(c)]
        return [(i, cell.source) for i, cell in enumerate(self.notebook.cells, 1) if cell in code]

    def rehearse(self) -> None:
        """Refuse solutions that could not earn full marks in a student's notebook."""
        numbers = self.draw([0]) if self.has_variants else {}
        found = self._run(numbers)
        for name, exercise in self.public.items():
            for kind in exercise["cases"].values():
                if not all(map(is_right, kind, call(found[name], kind, SECONDS))):
                    raise ValueError(
                        f"{self.path}: {name} must depend on its arguments alone, and not on "
                        "chance, on a student's numbers or on an instructor's cell"
                    )
        final = self.answers(numbers)
        for cell, namespace in self._stages(numbers):
            name = str(cells.name(cell))
            if name in final and not _same(namespace.get(name), final[name]):
                raise ValueError(
                    f"{self.path}: {name} changes from run to run, or in a later cell; "
                    "seed it, or use another name there"
                )

    def wordings(self) -> list[str]:
        """The texts of the cells that every student gets."""
        common = [cell for cell in self._released() if cells.name(cell) != "numbers"]
        return [cells.released(cell).strip() for cell in common]

    def handout(self, student: str | None = None, numbers: Numbers | None = None) -> Any:
        """The notebook that a student gets: no solutions, no outputs, no instructor's cells."""
        stamp = {"format": FORMAT, "assignment": self.name, "student": student}
        metadata = {"kernelspec": self.notebook.metadata.kernelspec, "tdlambda": stamp}
        notebook = nbformat.v4.new_notebook(metadata=metadata)
        checked = {} if self.first_edition else self.functions
        for cell in self._released():
            if (match := _CHECK.fullmatch(cell.source)) and match[1] in checked:
                continue
            notebook.cells.append(_blank(cell, numbers or {}))
            if (name := cells.name(cell)) in checked:
                check = f'td.course.check("{name}", {name}, CASES)'
                notebook.cells.append(nbformat.v4.new_code_cell(check, id=digest("check", name)))
        if checked:
            first = next(i for i, cell in enumerate(notebook.cells) if cell.cell_type == "code")
            notebook.cells.insert(first, _cases_cell(self.packed))
        return notebook


def _number(name: str, value: Any) -> Any:
    numbers = leaves(answer := plain(value))
    if not numbers or not all(isinstance(x, float) and math.isfinite(x) for x in numbers):
        raise ValueError(f"{name} must be finite real numbers, not {value!r:.80}")
    return answer


def _same(value: Any, answer: Any) -> bool:
    first, second = leaves(plain(value)), leaves(answer)
    return len(first) == len(second) and all(map(agree, first, second))


def _with_numbers(cell: Any, numbers: Numbers) -> str:
    if not numbers or cells.name(cell) != "numbers":
        return cell.source
    if isinstance(numbers, str):
        return numbers
    return "\n".join(f"{name} = {value!r}" for name, value in numbers.items())


def _blank(original: Any, numbers: Numbers) -> Any:
    cell = copy.deepcopy(original)
    cell.source = cells.released(cell)
    cell.source = _with_numbers(cell, numbers)
    if cell.cell_type == "code":
        cell.outputs, cell.execution_count = [], None
    if "attachments" in cell:  # a picture in a model answer goes with it
        shown = cell.attachments.items()
        cell.attachments = {k: v for k, v in shown if f"attachment:{k}" in unquote(cell.source)}
    if cells.name(cell):
        cell.metadata.deletable = False
        if not cells.flags(cell).get("solution"):
            cell.metadata.editable = False
    return cell


def _cases_cell(packed: str) -> Any:
    source = (
        "# Run this cell: it holds the inputs that td.course.check tries.\n"
        f'import tdlambda as td\n\nCASES = "{packed}"'
    )
    metadata = {"jupyter": {"source_hidden": True}, "editable": False, "deletable": False}
    return nbformat.v4.new_code_cell(source, id=CASES_ID, metadata=metadata)
