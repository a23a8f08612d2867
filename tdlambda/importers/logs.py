"""Episodes from a CSV file, as programs and spreadsheets save it."""

from __future__ import annotations

import csv
import os
import re
import warnings
from collections.abc import Iterator
from itertools import islice
from typing import Any, TextIO

from .. import _checks as checks
from ..process.columns import Log
from ..process.episodes import Episodes
from ..process.headings import NEEDED, NUMBERS, meaning, name_columns

MAX_BYTES = 250 * 10**6
_HEADER_WITHIN = 100  # lines
_MARKED = re.compile(r"(?=.*\d)[+−-]?\d*(?P<mark>[,.])\d*([eE][+−-]?\d+)?")
_THOUSANDS = re.compile(r"[+−-]?[1-9]\d{0,2}[,.]\d{3}")  # as 1,234 may be
_NO_MARK = "\x01"  # under this decimal mark pandas reads whole numbers, and leaves others as text


def read_episodes(path: str | os.PathLike[str], *, decimal: str | None = None) -> Episodes:
    """Read a log with one transition in each row, as `Episodes.to_csv` writes it.

    Parameters
    ----------
    path : str or path
        A UTF-8 file of up to 250 MB, separated by commas, semicolons, tabs or spaces. Its columns
        are those of `Episodes.from_columns`. Empty rows and a title above the header are skipped.
    decimal : {".", ","}, optional
        The decimal mark. It is needed only if the file leaves open what 1,234 means.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "log.csv")
    ...     _ = path.write_text("Episode;State;Reward;Next state;Done\\n1;0;0,5;1;TRUE")
    ...     td.read_episodes(path)[0]
    [(0, 0.5, 1, True)]
    """
    if decimal is not None:
        checks.choice("decimal", decimal, (".", ","))
    checks.within_limit(f"reading {path}", os.path.getsize(os.fspath(path)), MAX_BYTES, "bytes")
    with open(path, encoding="utf-8-sig", errors="backslashreplace") as file:
        arrays = _log(_Sheet(file), decimal).arrays()
    return Episodes.from_arrays(*arrays)


def _log(sheet: _Sheet, decimal: str | None) -> Log:
    """The first rows usually show how to read the rest. If they misled, it is read again."""
    top = sheet.frame(_NO_MARK, numbered=False, rows=1000)
    numbered = top["episode"].str.fullmatch(r"0|[1-9]\d*", na=False).all()  # 1.1 is not 1.10
    decimal = decimal or _decimal_mark(top, sheet.usual_mark)
    guess = decimal or sheet.usual_mark
    frame = sheet.frame(guess, numbered)
    decimal = decimal or _decimal_mark(frame, sheet.usual_mark) or guess
    still_numbered = frame["episode"].dtype == "int64"
    if decimal != guess or numbered != still_numbered:
        del frame
        frame = sheet.frame(decimal, still_numbered)

    if not still_numbered:
        codes, labels = frame["episode"].factorize(use_na_sentinel=False)
        labels = labels.fillna("").astype(str).str.replace("\N{NO-BREAK SPACE}", " ")
        frame["episode"] = labels.str.strip().take(codes)
        if frame["state"].hasnans:  # a footer must not pass for an episode with no steps
            for line, row in sheet.records():
                if len(row) == 1:
                    raise ValueError(f"{sheet.file.name}, line {line}: there is only one field")
    for name in frame[NUMBERS].select_dtypes(bool):  # the word True is not a number
        frame[name] = frame[name].astype(str)
    return Log(frame, sheet.headings, sheet.place, decimal)


def _decimal_mark(frame: Any, usual: str) -> str | None:
    """The first mark that some cell settles, as 0,5 does and 1,234 does not."""
    for _, column in frame[NUMBERS].select_dtypes(exclude="number").items():
        for cell in column.unique():
            number = isinstance(cell, str) and _MARKED.fullmatch(cell.strip())
            if number and (number["mark"] == usual or not _THOUSANDS.fullmatch(number[0])):
                return number["mark"]
    return None


class _Sheet:
    """An open file, whose header is the line that names the most columns."""

    def __init__(self, file: TextIO) -> None:
        self.file, most = file, 1
        top = [line[:100_000].lstrip("# ") for line in islice(file, _HEADER_WITHIN)]
        for delimiter in ",;\t ":
            # Each line is split alone, so that a quote in a title cannot swallow the header.
            rows = [next(csv.reader([t], delimiter=delimiter, skipinitialspace=True)) for t in top]
            for line, row in enumerate(rows, 1):
                if (named := len(set(map(meaning, row)) - {None})) > most:
                    most, self.header_line, header = named, line, row
                    self.delimiter, self.width = delimiter, max(map(len, rows[line - 1 :]))
        if most == 1:
            raise ValueError(
                f"{file.name}: none of the first {_HEADER_WITHIN} lines is a header that names "
                f'{NEEDED}; if there is one, save the file as "CSV UTF-8"'
            )
        names = name_columns(header, f"{file.name}, line {self.header_line}")
        self.headings = dict(zip(names, header))
        # Between semicolons a point often separates thousands, so there no mark is assumed.
        self.usual_mark = _NO_MARK if self.delimiter == ";" else "."

    def body(self) -> TextIO:
        self.file.seek(0)
        list(islice(self.file, self.header_line))
        return self.file

    def frame(self, decimal: str, numbered: bool, rows: int | None = None) -> Any:
        """The rows that are not empty. Unless they are `numbered`, episodes keep their text."""
        import pandas as pd

        # Before version 3.1, pandas loses the last digit of some numbers unless it is told not to.
        version = tuple(map(int, pd.__version__.split(".")[:2]))
        exact = {"float_precision": "round_trip"} if version < (3, 1) else {}
        spare = list(range(len(self.headings), self.width + 1))  # these show up stray fields
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                frame = pd.read_csv(
                    self.body(),
                    sep=self.delimiter,
                    decimal=decimal,
                    nrows=rows,
                    names=[*self.headings, *spare],
                    dtype=None if numbered else {"episode": object},
                    skipinitialspace=True,
                    keep_default_na=False,
                    na_values=[""],
                    **exact,
                )
        except pd.errors.ParserError as error:
            raise self.malformed(error) from None
        if frame[spare].notna().any(axis=None):
            raise self.malformed("a row has more fields than the header")
        frame = frame.iloc[:, : len(self.headings)]
        return frame.dropna(how="all") if frame["state"].hasnans else frame

    def records(self) -> Iterator[tuple[int, list[str]]]:
        """pandas keeps no line numbers, so an error reads the file again to find its own."""
        reader = csv.reader(self.body(), delimiter=self.delimiter, skipinitialspace=True)
        line = self.header_line + 1
        try:
            for row in reader:
                if len(row) > 1 or "".join(row).strip():
                    yield line, row
                line = self.header_line + reader.line_num + 1
        except csv.Error:  # a quote that is never closed makes a field too long
            yield line, []

    def place(self, row: int) -> str:
        lines = [line for line, _ in islice(self.records(), row + 1)]
        return f"{self.file.name}, line {lines[-1]}"

    def malformed(self, reason: object) -> ValueError:
        width, line = len(self.headings), self.header_line
        for line, row in self.records():  # noqa: B007
            if "".join(row[width:]).strip():
                reason = f"there are {len(row)} fields, but the header has {width}"
                break
        return ValueError(f"{self.file.name}, line {line}: {reason}; check delimiters and quotes")
