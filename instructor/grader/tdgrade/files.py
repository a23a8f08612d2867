"""The instructor's files: tables that spreadsheets edit, and writes that cannot stop half way."""

from __future__ import annotations

import csv
import hashlib
import io
import json
import os
import re
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Row = dict[str, Any]


def digest(*things: Any) -> str:
    """A short fingerprint. It starts with a letter, so no spreadsheet takes it for a number."""
    return "k" + hashlib.sha256(json.dumps(things, sort_keys=True).encode()).hexdigest()[:15]


def file_name(student: str) -> str:
    """A name that is safe in a path, and differs between students."""
    safe = re.sub(r"[^A-Za-z0-9_@.-]+|^\.+|\.{2,}|\.$", "_", student.lstrip("-"))[:60]
    return safe if safe == student else f"{safe}-{digest(student)[:7]}"


def write(path: Path, text: str) -> None:
    """Replace a file in one step. Only its owner can read it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=".")
    try:
        with open(descriptor, "wb") as file:
            file.write(text.encode(errors="replace"))
            file.flush()
            os.fsync(descriptor)
        os.replace(temporary, path)
    finally:
        Path(temporary).unlink(missing_ok=True)


def csv_text(table: Iterable[Iterable[Any]], quoting: Any = csv.QUOTE_MINIMAL) -> str:
    """CSV in which no text is taken for a formula."""

    def inert(value: Any) -> Any:
        risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{value}" if risky else f"{value:g}" if isinstance(value, float) else value

    text = io.StringIO()
    csv.writer(text, quoting=quoting).writerows(map(inert, row) for row in table)
    return text.getvalue()


def table_text(columns: list[str], rows: list[Row]) -> str:
    """A table that Excel opens as UTF-8."""
    return "\ufeff" + csv_text([columns, *([row.get(c) for c in columns] for row in rows)])


@dataclass(frozen=True)
class Table:
    """The headings as spelt, by their `column` names; and each row with its place in the file."""

    headings: dict[str, str]
    rows: list[tuple[str, Row]]


def column(heading: str) -> str:
    """A heading, whatever its case and spacing."""
    return " ".join(heading.replace("_", " ").casefold().split())


def read_table(path: Path, is_header: Callable[[set[str]], bool], needs: str) -> Table:
    """The rows below the first line whose columns satisfy `is_header`, which `needs` describes."""
    try:
        lines = io.StringIO(path.read_text("utf-8-sig")).readlines()
    except UnicodeDecodeError:
        remedy = "save it as “CSV UTF-8”, or export it as comma-separated text"
        raise ValueError(f"{path} is not UTF-8 text; {remedy}") from None
    for start in range(min(len(lines), 20)):
        splits = [next(csv.reader([lines[start]], **_dialect(each))) for each in ",;\t"]
        for delimiter, header in zip(",;\t", splits):
            if is_header(set(map(column, header))):
                reader = csv.reader(lines[start + 1 :], strict=True, **_dialect(delimiter))
                try:
                    return _table(path, start + 1, [cell.strip() for cell in header], reader)
                except csv.Error as error:
                    place = f"{path}, line {start + 1 + reader.line_num}"
                    raise ValueError(f"{place}: {error}; check the double quotes") from None
    raise ValueError(f"{path} needs a header row that names {needs}")


def _dialect(delimiter: str) -> Any:
    return {"delimiter": delimiter, "skipinitialspace": True}


def _table(path: Path, start: int, header: list[str], reader: Any) -> Table:
    headings: dict[str, str] = {}
    for i, heading in enumerate(header, 1):
        name = column(heading) or f"column {i}"
        if name in headings and not re.search(r"\)$|:", name):  # Moodle's grade items may repeat
            raise ValueError(f"{path} has two columns called {heading!r}")
        headings[f"column {i}" if name in headings else name] = heading
    rows = []
    for cells in reader:
        cells = [re.sub(r"^'(?=\s*[=+@-])", "", cell.strip()) for cell in cells]
        place = f"{path}, line {start + reader.line_num}"
        if any(cells[len(header) :]):
            raise ValueError(f"{place} has more cells than the header; put text in double quotes")
        if any(cells) and list(map(column, cells)) != list(map(column, header)):
            rows.append((place, dict(zip(headings, cells + [""] * len(header)))))
    return Table(headings, rows)
