"""Take a student's work out of their notebook, wherever they put it."""

from __future__ import annotations

import ast
import dis
import functools
import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

from IPython.core.inputtransformer2 import TransformerManager

from . import cells
from .assignment import CASES_ID, Assignment

MAX_BYTES = 50 * 2**20
# A submitted cell: its "place", "type", "source", "attachments" and "pictures", and as "text" the
# part of it that the student wrote.
Cell = dict[str, Any]
_PROSE = re.compile(r"""#|["'].*\w+ \w+ \w+""")  # a comment, or three words in quotes


@dataclass
class Work:
    """`code` is what to run, under a cell's place in the file or a test's name.

    Every cell that the student changed or added is in `changed`. Those between a written question
    and the next given cell are its `answers`, and any words in the others are `elsewhere`.
    """

    stamp: dict[str, Any]
    code: list[tuple[int | str, str]] = field(default_factory=list)
    changed: list[Cell] = field(default_factory=list)
    answers: dict[str, list[Cell]] = field(default_factory=dict)
    elsewhere: list[Cell] = field(default_factory=list)
    graded_names: set[str] = field(default_factory=set)
    other_numbers: str = ""  # the text of that cell, if it is not the handout's


def read(path: Path, assignment: Assignment, handout: Any, wordings: Sequence[str] = ()) -> Work:
    """The work in a notebook. It is not validated, since a copied cell makes one invalid.

    `wordings` are the texts of cells as they were given out, perhaps before a correction.
    """
    if not path.is_file() or path.is_symlink() or path.stat().st_size > MAX_BYTES:
        raise ValueError(f"it is not an ordinary file of at most {MAX_BYTES >> 20} MB")
    notebook = json.loads(path.read_bytes())
    work = Work(dict(notebook.get("metadata", {}).get("tdlambda", {})))
    work.graded_names = {str(cells.name(c)) for c in notebook["cells"] if cells.is_question(c)}
    pairs = list(_matched(notebook["cells"], handout.cells, wordings))
    _collect_text(work, pairs, assignment, handout)
    _collect_code(work, pairs, assignment, handout)
    return work


def _matched(
    submitted: list[Any], given: list[Any], wordings: Sequence[str]
) -> Iterator[tuple[Cell, Any]]:
    """Each cell with the handout's cell that it came from, or None."""
    # Some editors drop names and ids, so a cell is also known by a text that no other has.
    texts = Counter(cell.source.strip() for cell in given)
    issued = {cell.source.strip(): cell for cell in given if texts[cell.source.strip()] == 1}
    issued |= {key: cell for cell in given for key in (cell.id, cells.name(cell)) if key}
    for place, cell in enumerate(submitted, 1):
        if "install" in cell.get("metadata", {}).get("tags", ()):  # the site adds it, locked
            continue
        source = "".join(cell["source"]).strip()
        keys = (cells.name(cell), cell.get("id"), source)
        original = next((issued[key] for key in keys if key and key in issued), None)
        found = {
            "place": place,
            "type": cell["cell_type"],
            "source": source,
            "text": _own_text(source, original, [*texts, *wordings]),
            "attachments": dict(cell.get("attachments") or {}),
            "pictures": _pictures(cell),
        }
        yield found, original


def _own_text(source: str, original: Any, wordings: list[str]) -> str:
    """What the student wrote in a cell: all of changed code, or what they added to given text."""
    if source in wordings:
        return ""
    if original is None:
        return source
    if original.id == CASES_ID:  # its data differ if the source was corrected
        return "" if re.fullmatch(r'#.*\n.*\n\nCASES = "\S*"', source) else source
    if original.cell_type == "code":
        return source
    # An answer in the question's own cell follows the wording that this student was given.
    openings = [wording for wording in wordings if source.startswith(f"{wording}\n")]
    given = max(openings, key=len, default=original.source.strip())
    return source.replace(given, "").strip()


def _pictures(cell: Any) -> list[dict[str, Any]]:
    shown = [output.get("data", {}) for output in cell.get("outputs") or ()]
    return [{k: data[k]} for data in shown for k in ("image/png", "image/jpeg") if k in data]


def _answer_places(handout: Any, written: Collection[str]) -> dict[str, str]:
    """The written question that starts at each given cell, by the cell's id.

    It starts at its answer cell, or at the Markdown just above, where it is usually asked.
    """
    places: dict[str, str] = {}
    for before, cell in zip([None, *handout.cells], handout.cells):
        if (name := str(cells.name(cell))) in written:
            places[cell.id] = name
            if before and before.cell_type == "markdown" and not cells.flags(cell).get("task"):
                places.setdefault(before.id, name)
    return places


def _collect_text(work: Work, pairs: list[Any], assignment: Assignment, handout: Any) -> None:
    work.answers = {q.name: [] for q in assignment.questions if q.kind == "written"}
    places = _answer_places(handout, work.answers)
    given_lines = {line.strip() for cell in handout.cells for line in cell.source.splitlines()}
    question = None
    for cell, original in pairs:
        if original:  # a new cell goes on with the question above it
            question = places.get(original.id)
        if not cell["text"]:
            continue
        work.changed.append(cell)
        if original is not None and cells.name(original) == "numbers":
            work.other_numbers = cell["source"]
        if question:
            cell["in question"] = bool(original) and cells.name(original) != question
            work.answers[question].append(cell)
        elif cell["type"] != "code" or _parsed(cell["text"]) is None or _shows_photograph(cell):
            work.elsewhere.append(cell)
        elif words := _words_in_code(cell["text"], given_lines):
            work.elsewhere.append(cell | {"text": words, "pictures": [], "remarks": True})


def _shows_photograph(cell: Cell) -> bool:
    return bool(cell["pictures"] and re.search(r"\b(Image|imread)\b", cell["text"]))


def _words_in_code(source: str, given_lines: set[str]) -> str:
    """The student's own comments, sentences in quotes and strings of several lines."""
    lines = _python(source).splitlines()
    quoted = {
        number
        for node in ast.walk(ast.parse(_python(source)))
        if isinstance(node, ast.Constant | ast.JoinedStr) and node.end_lineno != node.lineno
        for number in range(node.lineno, (node.end_lineno or 0) + 1)
    }
    own = [(i, line) for i, line in enumerate(lines, 1) if line.strip() not in given_lines]
    return "\n".join(line.strip() for i, line in own if i in quoted or _PROSE.search(line))


class _Step(NamedTuple):
    place: int | str
    source: str
    optional: bool = False


def _collect_code(work: Work, pairs: list[Any], assignment: Assignment, handout: Any) -> None:
    tests = {
        q.name: assignment.cells[q.name].source for q in assignment.questions if q.kind == "test"
    }
    steps = _deleted_cells(pairs, assignment, handout)
    for cell, original in pairs:
        if original and (name := cells.name(original)) in tests:
            steps.append(_Step(name, tests.pop(name)))  # ours, whatever theirs has become
        elif cell["type"] == "code" and cell["text"]:
            steps.append(_Step(cell["place"], cell["source"]))
        # A copy of an unanswered cell must not undo the answer.
        elif cell["type"] == "code" and original and not _is_answer(original):
            steps.append(_Step(cell["place"], cell["source"], assignment.is_experiment(original)))
    steps += [_Step(name, source) for name, source in tests.items()]
    work.code = _needed(steps)


def _deleted_cells(pairs: list[Any], assignment: Assignment, handout: Any) -> list[_Step]:
    """Given code that the student has lost, such as imports. No cell of theirs has its place."""
    present = {original.id for _, original in pairs if original}
    return [
        _Step(-i, cell.source)
        for i, cell in enumerate(handout.cells)
        if cell.cell_type == "code" and cell.id not in present
        if not (assignment.is_experiment(cell) or cells.is_question(cell) or _is_answer(cell))
    ]


def _needed(steps: list[_Step]) -> list[tuple[int | str, str]]:
    """The steps to run: an optional one only if it sets a name that another reads."""
    # Even an earlier cell counts: a function reads a global name when it is called.
    wanted = set().union(*(_names(step.source)[0] for step in steps if not step.optional))
    code = []
    for step in reversed(steps):
        reads, binds = _names(step.source)
        if not step.optional or binds & wanted:
            code.append((step.place, step.source))
            wanted |= reads
    return code[::-1]


def _is_answer(cell: Any) -> bool:
    return bool(cells.flags(cell).get("solution"))


def _python(source: str) -> str:
    """A cell's code, with IPython's magics turned into calls."""
    return TransformerManager().transform_cell(source)


def _parsed(source: str) -> CodeType | None:
    try:
        return compile(_python(source), "<cell>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


@functools.lru_cache(maxsize=500)  # most cells are the same for the whole class
def _names(source: str) -> tuple[set[str], set[str]]:
    """The global names that a cell reads before it sets them, and those that it sets."""

    def walk(code: CodeType) -> tuple[set[str], set[str]]:
        reads, binds = set[str](), set[str]()
        for step in dis.get_instructions(code):
            if step.opname in ("LOAD_NAME", "LOAD_GLOBAL"):
                reads |= {step.argval} - binds
            elif step.opname == "STORE_NAME":
                binds.add(step.argval)
            elif isinstance(step.argval, CodeType):
                reads |= walk(step.argval)[0] - binds
        return reads, binds

    reads, binds = walk(code) if (code := _parsed(source)) else (set(), set())
    if reads & {"get_ipython", "eval", "exec"}:  # these hold code as text
        reads |= set(re.findall(r"\w+", source))
    return reads, binds
