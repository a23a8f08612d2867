"""Start a release folder: handouts to give out, and everything private that grading needs."""

from __future__ import annotations

import json
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any

import nbformat

from . import cells, files, platforms
from .assignment import FORMAT, Assignment


def read_record(folder: Path) -> dict[str, Any]:
    """The secret, the roster, the public cases, and each student's numbers and answers."""
    if not (path := folder / "release.json").is_file():
        raise ValueError(f"{folder} is not a release folder: it has no release.json")
    record = json.loads(path.read_text("utf-8"))
    if record["format"] > FORMAT:
        raise ValueError(f"{path} is in format {record['format']}; upgrade tdgrade to read it")
    return record


def release(
    source: Path,
    folder: Path,
    roster: Path | None = None,
    same: bool = False,
    column: str | None = None,
) -> list[str]:
    """Write the handouts and say what was done. Releasing again changes nobody's numbers."""
    assignment = Assignment(source)
    record = _open(folder, assignment)
    wanted = bool(roster) and not same and assignment.has_variants
    variants = record.setdefault("variants", wanted)
    if roster and variants != wanted:
        how = "with" if variants else "without"
        raise ValueError(f"{folder} was released {how} variants; name a new folder to change that")
    if roster:
        _enrol(record, roster)
    _choose_item(record, assignment, column)
    assignment.rehearse()
    for name in assignment.functions:  # a solution that fails on these must not wait for `grade`
        assignment.hidden(name, int(record["secret"], 16))
    _solve(record, assignment)
    if not record["variants"]:
        _solve_earlier_numbers(record, assignment, folder / "source.ipynb")
    handouts = {Path(): assignment.handout()}
    if record["variants"]:
        handouts = {
            Path(files.file_name(student)): assignment.handout(student, entry["numbers"])
            for student, entry in record["students"].items()
        }
    files.write(folder / ".gitignore", "*\n")  # the folder holds the secret and students' marks
    record |= {"format": FORMAT, "cases": assignment.packed}
    # Students may still hold an earlier handout, whose wording must not be taken for theirs.
    record["wordings"] = sorted({*record.get("wordings", ()), *assignment.wordings()})
    files.write(folder / "release.json", json.dumps(record, indent=1))
    files.write(folder / "source.ipynb", nbformat.writes(assignment.notebook))
    for place, handout in handouts.items():
        path = folder / "handouts" / place / f"{files.file_name(assignment.name)}.ipynb"
        files.write(path, nbformat.writes(handout))
    done = f"Wrote {len(handouts)} notebook(s) in {folder / 'handouts'}. Keep the rest private."
    return [*_summary(assignment, record), done]


def _open(folder: Path, assignment: Assignment) -> dict[str, Any]:
    """The record of an earlier release into this folder, or a new one."""
    record: dict[str, Any] = {"secret": secrets.token_hex(16), "students": {}}
    if (folder / "release.json").exists():
        record = read_record(folder)
    elif folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir()):
        raise ValueError(f"{folder} already holds other files; name a new folder")
    if record.setdefault("assignment", assignment.name) != assignment.name:
        raise ValueError(f"{folder} holds {record['assignment']}; name a new folder")
    return record


def _solve(record: dict[str, Any], assignment: Assignment) -> None:
    """Record each student's numbers, keeping any that they have, and the right answers."""
    record["answers"] = assignment.answers({})
    for student, entry in record["students"].items():
        entry["answers"] = record["answers"]
        if record["variants"]:
            drawn = assignment.draw([int(record["secret"], 16), *student.encode()])
            entry["numbers"] = {name: entry["numbers"].get(name, drawn[name]) for name in drawn}
            entry["answers"] = assignment.answers(entry["numbers"])


def _solve_earlier_numbers(record: dict[str, Any], assignment: Assignment, before: Path) -> None:
    """If a correction changes the class's numbers, some students still hold the old ones."""
    if not before.exists() or "numbers" not in assignment.cells:
        return
    current = assignment.cells["numbers"].source.strip()
    last = [c.source.strip() for c in nbformat.read(before, 4).cells if cells.name(c) == "numbers"]
    earlier = {*record.get("earlier numbers", ()), *last} - {current}
    record["earlier numbers"] = {}
    for text in sorted(earlier):
        with suppress(ValueError):  # the corrected solutions may have no answer for them
            record["earlier numbers"][text] = assignment.answers(f"{current}\n{text}")


def _enrol(record: dict[str, Any], roster: Path) -> None:
    listed, gradebook = platforms.read_roster(roster)
    students, before = record["students"], record.get("gradebook", {})
    exported = {student for student, entry in students.items() if entry.get("row")}
    # An id that was filled in after the first release must not make a second student.
    owners = {each: s for s, entry in students.items() for each in entry.get("ids", [s])}
    enrolled = set()
    for student, entry in listed.items():
        known = (owners[each] for each in entry["ids"] if owners.get(each) not in (None, *listed))
        student = student if student in students else next(known, student)
        enrolled.add(student)
        if student in exported and not entry["row"]:  # a plain list must not undo an export
            continue
        students[student] = students.get(student, {"numbers": {}}) | entry
    if exported and gradebook["platform"] == platforms.PLAIN:
        return
    # An export of the class replaces the one before. An export of newcomers alone adds to it.
    if exported & enrolled or gradebook["platform"] != before.get("platform"):
        for student in exported - enrolled:
            del students[student]["row"]
    record["gradebook"] = gradebook | {"column": before.get("column")}


def _choose_item(record: dict[str, Any], assignment: Assignment, column: str | None) -> None:
    gradebook = record.get("gradebook", {"platform": platforms.PLAIN})
    if gradebook["platform"] != platforms.PLAIN:
        gradebook["column"] = column or gradebook["column"]
        names = [assignment.title, assignment.title.partition(":")[0], assignment.name]
        total = round(sum(question.points for question in assignment.questions), 2)
        gradebook["item"] = platforms.grade_item(gradebook, names, total, gradebook["column"])
    elif column:
        raise ValueError("--column needs a platform's gradebook as the --roster")


def _summary(assignment: Assignment, record: dict[str, Any]) -> list[str]:
    kinds = {"written": "marked by hand"}
    lines = [f"{q.points:6g}  {q.name} ({kinds.get(q.kind, q.kind)})" for q in assignment.questions]
    lines.append(f"{sum(q.points for q in assignment.questions):6g}  in all")
    if gradebook := record.get("gradebook"):
        named = sum(bool(entry["name"]) for entry in record["students"].values())
        count = f"{len(record['students'])} students, {named} with names"
        lines.append(f"The roster is from {gradebook['platform']}: {count}.")
        if item := gradebook.get("item"):
            state = "the existing" if item in gradebook["items"] else "a new"
            lines.append(f"Marks will go to {state} item {item!r}; --column chooses another.")
    return lines
