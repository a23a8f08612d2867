"""Read a roster, which may be a platform's gradebook, and write the file that it imports."""

from __future__ import annotations

import csv
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import files


@dataclass(frozen=True)
class Layout:
    """A gradebook, by `files.column` names.

    `signs` are sets of columns, any of which gives it away. A student's id is the first of `ids`
    that is filled in. The platform wants the `identifying` columns back.
    """

    signs: list[set[str]]
    ids: list[str]
    identifying: list[str]


_CANVAS = ["id", "sis user id", "sis login id"]
_MOODLE = ["id number", "username", "email address"]
PLAIN = "a list"
LAYOUTS = {
    "Canvas": Layout(
        [{"student", "id", "section"}, {"lastname", "firstname", "id", "section"}],
        _CANVAS,
        ["student", "lastname", "firstname", *_CANVAS, "integration id", "root account", "section"],
    ),
    "Brightspace": Layout(
        [{"orgdefinedid"}, {"username", "end-of-line indicator"}],
        ["orgdefinedid", "username", "email"],
        ["orgdefinedid", "username"],
    ),
    PLAIN: Layout([{"id"}], ["id"], []),
    "Moodle": Layout(
        [{"id number"}, {"email address"}],
        _MOODLE,
        ["first name", "last name", "surname", *_MOODLE],
    ),
    "Blackboard": Layout(
        [{"username", "last name"}],
        ["username", "student id"],
        ["last name", "first name", "username", "student id"],
    ),
}
_NAMES = [
    r"(full|student'?s?) ?name|name|student",
    r"(first|given|fore) ?name\(?s?\)?|first",
    r"(last|family|sur) ?name|last",
]
_POINTS = re.compile(r"(?:Total Pts: |MaxPoints:)([\d.]+)")
_DECORATION = re.compile(r"(```|~~~).*|[\W_]*")  # a Markdown fence, or a line of dashes or the like


def _platform(columns: set[str]) -> str | None:
    fits = (name for name, layout in LAYOUTS.items() if any(s <= columns for s in layout.signs))
    return next(fits, None)


def read_roster(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The students by id, and what `upload` needs to know of the gradebook."""
    needs = (
        "id, or is that of a gradebook from Moodle, Canvas, Blackboard or Brightspace in English"
    )
    table = files.read_table(path, lambda columns: bool(_platform(columns)), needs)
    platform = str(_platform(set(table.headings)))
    layout, naming = LAYOUTS[platform], _name_columns(path, table.headings, platform)
    identifying = [name for name in table.headings if name in layout.identifying]
    points = {h: m[1] for h in table.headings.values() if (m := _POINTS.search(h))}
    students: dict[str, Any] = {}
    rows = [(place, row) for place, row in table.rows if not _is_decoration(row)]
    if platform == PLAIN:
        _refuse_notes(rows, naming)
    for place, row in rows:
        ids = [row.get(name, "") for name in layout.ids]
        ids = [each.removeprefix("#") if platform == "Brightspace" else each for each in ids]
        if platform == "Canvas" and not any(ids):  # rows about the assignments
            if (label := files.column(row[identifying[0]])) == "points possible":
                points = {table.headings[name]: cell for name, cell in row.items()}
            if label in ("points possible", ""):
                continue
        student = next(filter(None, ids), "")
        if not student or student.casefold() in map(str.casefold, students):
            raise ValueError(f"{place}: the id {student!r} is empty or was used before")
        if not any(map(str.isalnum, student)):
            raise ValueError(f"{place}: the id {student!r} has no letter or digit")
        if short := [each for each in ids if re.fullmatch(r"\d([.,]\d+)?E\+\d+", each, re.I)]:
            raise ValueError(f"{place}: a spreadsheet has shortened the id to {short[0]}")
        name = " ".join(row[each] for each in naming).strip()
        students[student] = {"name": name, "ids": list(filter(None, ids))}
        students[student]["row"] = {table.headings[each]: row[each] for each in identifying}
    if not students:
        raise ValueError(f"{path} lists no students")
    items = [heading for name, heading in table.headings.items() if name not in identifying]
    return students, {"platform": platform, "items": {item: points.get(item) for item in items}}


def _is_decoration(row: files.Row) -> bool:
    return bool(_DECORATION.fullmatch("".join(row.values())))


def _refuse_notes(rows: list[tuple[str, files.Row]], naming: list[str]) -> None:
    """A list is typed or pasted, so it may have a remark or a total among its students."""
    spaced = sum(" " in row["id"] for _, row in rows)
    spaces_are_usual = spaced > len(rows) / 2
    for place, row in rows:
        name = "".join(row[each] for each in naming)
        is_remark = " " in row["id"] and not spaces_are_usual
        is_total = re.fullmatch(r"totals?:?", row["id"], re.I)
        if (is_remark or is_total) and not any(map(str.isalpha, name)):
            raise ValueError(
                f"{place}: {row['id']!r} looks like a note. Remove the line, or if it is a "
                "student's id, give their name in a column called name"
            )


def _name_columns(path: Path, headings: dict[str, str], platform: str) -> list[str]:
    whole, first, last = ([c for c in headings if re.fullmatch(p, c)][:1] for p in _NAMES)
    if first and last:
        return first + last
    if whole == ["name"] and (first or last):  # "Name" beside "Surname" is the other half
        return (first or whole) + (last or whole)
    unknown = [c for c in headings if re.search("name|nom", c) and c not in first + last]
    unknown = [c for c in unknown if not re.search("user|login|group|course|file", c)]
    if unknown and not whole and platform == PLAIN:
        raise ValueError(
            f"{path}: if {headings[unknown[0]]!r} holds students' names, call it name, first name "
            "or last name; if not, remove it"
        )
    return whole or first + last


def grade_item(
    gradebook: dict[str, Any], names: list[str], total: float, wanted: str | None
) -> str:
    """The heading for the marks: the gradebook's own for this assignment, or else a new one.

    An item that is out of another total is never filled, since it would misread every mark.
    """

    def words(text: str) -> str:
        return " ".join(re.findall(r"[^\W_]+", text.casefold()))

    def title(heading: str) -> str:
        bare = re.sub(r" \(\d+\)$| \(Real\)$| \[Total Pts.*| Points Grade.*", "", heading)
        return words(bare.removeprefix("Assignment: "))

    items = gradebook["items"]
    titles = [words(name) for name in ([wanted] if wanted else names)]
    named = [item for item in items if item == wanted or title(item) in titles]
    fitting = [item for item in named if _number(items[item] or str(total)) == total]
    if len(fitting) == 1:
        return fitting[0]
    if named:
        found = ", ".join(f"{item!r} (out of {items[item] or 'unknown'})" for item in named)
        raise ValueError(
            f"the marks are out of {total:g}, and the gradebook has {found}. Correct it and export "
            "it again, or name one item, old or new, with --column"
        )
    suffix = " Points Grade" if gradebook["platform"] == "Brightspace" else ""
    return (wanted or names[0]).removesuffix(suffix) + suffix


def _number(text: str) -> float | None:
    return float(text.replace(",", ".")) if re.fullmatch(r"\d+([.,]\d*)?", text) else None


def upload(record: dict[str, Any], rows: list[files.Row]) -> str:
    """The file to import. Students with no total are left out, so nothing of theirs is erased."""
    platform, item = record["gradebook"]["platform"], record["gradebook"]["item"]
    known = {student: e["row"] for student, e in record["students"].items() if e.get("row")}
    headings = list(next(iter(known.values())))
    table: list[list[Any]] = [[*headings, item]]
    if platform == "Canvas":
        table.append(["Points Possible", *[""] * (len(headings) - 1), rows[0]["out of"]])
    for row in rows:
        if "total" in row and row["student"] in known:
            table.append([*(known[row["student"]].get(h, "") for h in headings), row["total"]])
    if platform == "Brightspace":
        table[0].append("End-of-Line Indicator")
        for line in table[1:]:
            line.append("#")
    return files.csv_text(table, csv.QUOTE_ALL if platform == "Blackboard" else csv.QUOTE_MINIMAL)
