"""The notebook of answers to mark: Jupyter typesets the mathematics and shows photographs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import nbformat

from . import typesetting
from .assignment import Assignment, Question
from .submissions import Cell

Piece = tuple[str, dict[str, Any]]  # Markdown and its attachments


def notebook(assignment: Assignment, record: dict[str, Any], results: dict[str, Any]) -> str:
    """Each question and its guide, followed by the class's answers."""
    pieces = [
        piece for q in assignment.questions for piece in _section(assignment, q, record, results)
    ]
    if not any(question.kind == "written" for question in assignment.questions):
        for student, result in results.items():
            if result.get("elsewhere"):
                pieces += [(f"## {_inert(student)}", {}), *_elsewhere(result["elsewhere"])]
    cells = [
        dict(cell_type="markdown", id=f"cell-{i}", metadata={}, source=text, attachments=pictures)
        for i, (text, pictures) in enumerate(pieces or [("There is nothing to mark by hand.", {})])
    ]
    metadata = {"kernelspec": assignment.notebook.metadata.kernelspec}
    book = nbformat.v4.new_notebook(metadata=metadata)
    return nbformat.v4.writes(nbformat.from_dict(book | {"cells": cells}))


def _section(
    assignment: Assignment, question: Question, record: dict[str, Any], results: dict[str, Any]
) -> Iterator[Piece]:
    marked = {
        s: result for s, result in results.items() if question.name in result.get("to mark", ())
    }
    if not marked:
        return
    model = assignment.cells[question.name]
    guide = (
        model.source
        if model.cell_type == "markdown"
        else typesetting.fenced(model.source, "python")
    )
    heading = f"# {question.label} {question.name}, out of {question.points:g}"
    pictures = {
        k: v for c in assignment.notebook.cells for k, v in c.get("attachments", {}).items()
    }
    shown = {name: picture for name, picture in pictures.items() if name in question.text}
    yield f"{heading}\n\n{re.sub(r'(?m)^#+ (.*)', _bold, question.text)}", shown
    yield f"**Model answer and guide**\n\n{guide}", model.get("attachments", {})
    for student, result in marked.items():
        answer, entry = result["to mark"][question.name], record["students"].get(student, record)
        numbers = _numbers(entry, record.get("earlier numbers", {}))
        yield f"## {_inert(student)}\n\n{numbers}\n\n{_inert(answer['reason'])}".strip(), {}
        yield from map(typesetting.for_jupyter, answer["cells"])
        if not answer["cells"]:
            yield "*Nothing is in the place for this answer.*", {}
        yield from _elsewhere(answer.get("elsewhere", []))


def _bold(heading: re.Match[str]) -> str:
    return f"**{heading[1]}**"


def _elsewhere(cells: list[Cell]) -> Iterator[Piece]:
    remarks = [cell for cell in cells if cell.get("remarks")]
    for cell in cells:
        if cell not in remarks:
            text, pictures = typesetting.for_jupyter(cell)
            yield f"*Elsewhere in the notebook, in cell {cell['place']}:*\n\n{text}", pictures
    if remarks:  # nearly everyone has some, so they are kept compact
        text = "\n".join(cell["text"] for cell in remarks)
        yield f"*Comments and sentences in their code:*\n\n{typesetting.fenced(text)}", {}


def _numbers(entry: dict[str, Any], earlier: dict[str, Any]) -> str:
    def shown(value: Any) -> str:
        if isinstance(value, list):
            return f"[{', '.join(map(shown, value))}]"
        return f"{value:.5g}" if isinstance(value, float) else str(value)

    lists = {"Their numbers": entry.get("numbers"), "Right for them": entry["answers"]}
    lists |= {f"Right for earlier handout {i}": old for i, old in enumerate(earlier.values(), 1)}
    return "\n\n".join(
        f"*{title}:* "
        + ", ".join(f"`{name} = {shown(value):.200}`" for name, value in named.items())
        for title, named in lists.items()
        if named
    )


def _inert(text: str) -> str:
    """Text that Jupyter shows as it is, such as a file's name."""
    return re.sub(r"[^A-Za-z0-9 ,.'-]", lambda match: f"&#{ord(match[0])};", text)
