"""Join the automatic results to the marks given by hand, and write every report."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import jinja2

from . import files, marking, marks, platforms, typesetting
from .assignment import COLUMNS, Assignment, Question

_PAGE = jinja2.Template(
    Path(__file__).with_name("feedback.html").read_text("utf-8"), autoescape=True
)


def write(
    folder: Path, assignment: Assignment, record: dict[str, Any], results: dict[str, Any]
) -> tuple[list[files.Row], list[str]]:
    """The gradebook's rows, and what to tell the marker."""
    questions = assignment.questions
    given, unused = marks.update(folder / "marks.csv", questions, results)
    notes = unused + _marked_down(given, results)
    for student, note in notes:
        if student in results:
            results[student]["notes"].append(note)
    messages = [f"{student}: {note}" for student, note in notes]
    rows, pages = [], set()
    for student, result in results.items():
        items = [_item(q, result, *given.get((student, q.name), (None, ""))) for q in questions]
        name = record["students"].get(student, {}).get("name", "")
        rows.append(row := _row(student, name, result, items))
        if result["status"] != "not on roster":  # nobody knows whom its page would be for
            pages.add(page := folder / "feedback" / f"{files.file_name(student)}.html")
            files.write(
                page, _PAGE.render(title=assignment.title, row=row, items=items, result=result)
            )
    for stale in set((folder / "feedback").glob("*.html")) - pages:
        stale.unlink()
    columns = [*COLUMNS[:5], *(question.name for question in questions), *COLUMNS[5:]]
    texts = {
        "gradebook.csv": files.table_text(columns, rows),
        "marking.ipynb": marking.notebook(assignment, record, results),
    }
    if "item" in record.get("gradebook", {}):
        texts["upload.csv"] = platforms.upload(record, rows)
        messages += _about_upload(folder / "upload.csv", record, rows)
    if any(row["status"] == "to mark" for row in rows):
        messages.append(f"Read {folder / 'marking.ipynb'}, fill in marks.csv, and grade again.")
    for name, text in texts.items():
        messages += _replace(folder / name, text)
    return rows, messages


def _marked_down(given: marks.Given, results: dict[str, Any]) -> list[tuple[str, str]]:
    """A row that overrules has no key, so it outlives the work that it was meant for."""
    notes = []
    for (student, name), (mark, _) in given.items():
        automatic, _ = results[student].get("scores", {}).get(name, (None, ""))
        if mark is not None and automatic is not None and mark < automatic:
            note = f"Your {mark:g} for {name} is below the automatic {automatic:g}."
            notes.append((student, f"{note} If the work has changed, remove that row."))
    return notes


def _about_upload(path: Path, record: dict[str, Any], rows: list[files.Row]) -> list[str]:
    students, platform = record["students"], record["gradebook"]["platform"]
    graded = [row["student"] for row in rows if "total" in row and row["student"] in students]
    left_out = [student for student in graded if not students[student].get("row")]
    count = f"{len(graded) - len(left_out)} of {len(students)} students"
    messages = [f"{path} is for {platform}, with {count}."]
    if left_out:
        names = ", ".join(left_out)
        messages.append(f"It leaves out {names}. To add them, release again with a new export.")
    return messages


def _item(question: Question, result: dict[str, Any], mark: float | None, comment: str) -> Any:
    automatic, message = result.get("scores", {}).get(question.name, (None, ""))
    if mark is not None and automatic is not None:
        message = f"Set by the marker. The automatic mark was {automatic:g}: {message}"
    cells = []
    if question.kind == "written" and question.name in result.get("to mark", ()):
        cells = result["to mark"][question.name]["cells"]
        if not cells and not question.is_task:
            cells = result["elsewhere"]
            message = "The place for this answer is empty. The marker saw what you wrote elsewhere."
    return {
        "question": question,
        "mark": automatic if mark is None else mark,
        "message": message,
        "answer": "".join(typesetting.to_html(*typesetting.markdown(cell)) for cell in cells),
        "comment": comment and typesetting.to_html(comment),
    }


def _row(student: str, name: str, result: dict[str, Any], items: list[Any]) -> files.Row:
    row = {"student": student, "name": name, "status": result["status"], "file": result["file"]}
    row |= {item["question"].name: item["mark"] for item in items}
    row["out of"] = round(sum(item["question"].points for item in items), 2)
    row["notes"] = " ".join(result["notes"])
    if all(item["mark"] is not None for item in items):
        row |= {"status": "graded", "total": round(sum(item["mark"] for item in items), 2)}
    elif row["status"] == "graded":
        row["status"] = "to mark"
    return row


def _replace(path: Path, text: str) -> list[str]:
    """Write a file afresh if there is news, and then keep a copy that someone has changed."""
    last, messages = path.parent / "results" / path.name, []
    written = last.read_bytes() if last.exists() else None
    if path.exists() and (found := path.read_bytes()) != written:
        if path.suffix == ".ipynb" and written == text.encode(errors="replace"):
            return []  # the marker's notes stay where they are
        kept = path.replace(path.with_stem(f"{path.stem}-edited-{files.digest(found.hex())[:7]}"))
        messages.append(f"Your copy of {path.name} is kept as {kept}.")
    for place in (path, last):
        files.write(place, text)
    return messages
