"""Find whose each submitted file is. A doubtful match is no match."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

_GAP = r"[\W_]*"
_NOTEBOOK = re.compile(r"\.ipynb(\.json|\.txt)?$", re.IGNORECASE)  # browsers add these endings
# Hidden files, what macOS and Python leave behind, and Blackboard's receipts.
_NOT_WORK = re.compile(r"(^|/)(\.|__MACOSX|__pycache__)|_attempt_[\d-]+\.txt$")
# What a platform puts before the name that the student chose. Its serial numbers are not ids.
_SENDERS = {
    "Moodle": r"(?P<sender>[^/]*?)_\d+_assignsubmission",
    "Brightspace": r"\d+-\d+ - (?P<sender>[^/]*?)(?= - |/|$)",
    "Blackboard": r"(?P<sender>[^/]*?)_attempt_\d{4}(-\d\d)+",
    "Canvas": r"(?P<sender>[^/_]+)_(late_)?(?P<user>\d+)_\d+_",
}


@dataclass
class Inbox:
    """What was handed in. A notebook that belongs to nobody on the roster is under its own path.

    `doubts` has the students whom each such path names, and `extras` each student's other files.
    """

    notebooks: dict[str, list[Path]]
    doubts: dict[str, set[str]] = field(default_factory=dict)
    extras: dict[str, list[str]] = field(default_factory=dict)


def find(folder: Path, assignment: str, students: dict[str, Any], platform: str = "") -> Inbox:
    """Sort the files in and below a folder by student."""
    roster = _Roster(assignment, students, platform)
    inbox = Inbox({student: [] for student in students})
    for path in sorted(folder.rglob("*")):
        label = path.relative_to(folder).as_posix().encode(errors="replace").decode()
        if path.is_dir() or _NOT_WORK.search(label):
            continue
        stem = _NOTEBOOK.sub("", label)
        if stem == label:  # perhaps a scanned proof, or a notebook saved as something else
            if owner := roster.owner(label.removesuffix(path.suffix))[0]:
                inbox.extras.setdefault(owner, []).append(label)
        elif stem in students or not students:
            inbox.notebooks.setdefault(stem, []).append(path)
        else:
            owner, named = roster.owner(stem)
            inbox.notebooks.setdefault(owner or label, []).append(path)
            if not owner:
                inbox.doubts[label] = named
    return inbox


class _Roster:
    def __init__(self, assignment: str, students: dict[str, Any], platform: str) -> None:
        self.students, self.platform = students, platform
        self.spellings = [
            (s, each) for s, entry in students.items() for each in _spellings(s, entry)
        ]
        self.ids = [_folded(i) for s, entry in students.items() for i in entry.get("ids", [s])]
        # The digits in "assignment-1" and "copy (2)" are nobody's id.
        self.noise = re.compile(rf"{_GAP.join(_words(assignment))}(?!\d)|\(\d+\)")

    def owner(self, path: str) -> tuple[str | None, set[str]]:
        """The one student whom every id and name in the path fits, and all whom it names."""
        sender, rest = self._sender(_folded(path))
        evidence = (sender or []) + self._named(rest)
        named = set().union(*evidence)
        fitting = named.intersection(*evidence)
        # If the platform says that a stranger sent it, a name in the file's name proves nothing.
        if sender == [] and any(self.students[student]["name"] for student in fitting):
            return None, named
        return (fitting.pop() if len(fitting) == 1 else None), named or self._hinted(path)

    def _hinted(self, path: str) -> set[str]:
        """Those whose name is in the path, though perhaps as part of a longer one."""
        words = set(_words(path))
        names = {student: set(_words(entry["name"])) for student, entry in self.students.items()}
        return {student for student, name in names.items() if name and name <= words}

    def _sender(self, path: str) -> tuple[list[set[str]] | None, str]:
        """Whom a platform's part of the path names, or None if it has none; and the rest of it."""
        for platform, pattern in _SENDERS.items():
            if not (match := re.search(rf"(?:^|(?<=/)){pattern}", path)):
                continue
            if platform == "Blackboard":  # the assignment's title, and then the username
                username = match["sender"].rpartition("_")[2]
                endings = [each for each in self.ids if match["sender"].endswith(f"_{each}")]
                username = max(endings, key=len, default=username)  # it may hold a _ itself
                named = self._named(username) or self._named(f"title/{match['sender']}")
            else:
                named = self._named(match["sender"])
            if platform == self.platform == "Canvas":
                named.append({match["user"]} & set(self.students))
            return named, f"{path[: match.start()]}{platform}/{path[match.end() :]}"
        return None, path

    def _named(self, text: str) -> list[set[str]]:
        """For each place in the text that names somebody, the students whom it could be."""
        text = self.noise.sub("_", text)
        places: dict[tuple[int, int], set[str]] = {}
        for student, pattern in self.spellings:
            for match in pattern.finditer(text):
                places.setdefault(match.span(1), set()).add(student)
        # A match inside a longer one, such as s1 in s1-b, does not count.
        return [
            students
            for (start, end), students in places.items()
            if not any(a <= start and end <= b and b - a > end - start for a, b in places)
        ]


def _folded(text: str) -> str:
    letters = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return "".join(letters).casefold()


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", _folded(text))


def _spellings(student: str, entry: dict[str, Any]) -> Iterator[re.Pattern[str]]:
    """Patterns for each of a student's ids, and for their name in every order."""
    ids, parts = {student, *entry.get("ids", ())}, _words(entry["name"])
    names = [parts[i:] + parts[:i] for i in range(len(parts))]
    for words in filter(None, [*map(_words, ids), *names]):
        pattern, joined = rf"(?<![^\W_])({_GAP.join(words)})(?![^\W_])", "".join(words)
        if joined.isalpha():  # part of a longer name is somebody else's
            pattern = rf"(?<![^\W\d_][ '’-]){pattern}(?![ '’-][^\W\d_])"
        if joined.isdigit() and len(joined) < 6:  # unless it comes first, it may be a date
            pattern = f"^{_GAP}{pattern}"
        yield re.compile(pattern)
