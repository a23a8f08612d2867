"""Grade a folder of submissions, saving each result as soon as it is known."""

from __future__ import annotations

import contextlib
import json
import re
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from tdlambda.course import checker

from . import files, first_edition, owners, reports, scoring, submissions
from .assignment import Assignment, Question
from .release import read_record
from .running import Code, Limits, Session
from .submissions import Cell, Work

# What is known of one student: their "file", "status" and "notes"; the "scores" and what is
# "to mark", by question; the text found "elsewhere"; their cells' "errors"; and whom the notebook
# was "issued to", if that is someone else.
Result = dict[str, Any]
_LACKING = re.compile("It raised (ModuleNotFound|Import|FileNotFound)Error")


def grade(
    folder: Path, submitted: Path, limits: Limits, jobs: int = 2
) -> tuple[list[files.Row], list[str]]:
    """Write every report. Return the gradebook's rows, and what to tell the marker."""
    grader = _Grader(folder, limits)
    students = grader.record["students"]
    platform = grader.record.get("gradebook", {}).get("platform")
    inbox = owners.find(submitted, grader.assignment.name, students, platform)
    if not any(inbox.notebooks.values()):
        raise ValueError(f"{submitted} is not a folder with notebooks in it; unzip it first")
    if folder.resolve().is_relative_to(submitted.resolve()):
        raise ValueError(f"the release folder {folder} must not lie inside {submitted}")
    grader.try_the_model_answers()
    results: dict[str, Result] = {}
    for student, paths in inbox.notebooks.items():
        names = [path.relative_to(submitted).as_posix() for path in paths]
        results[student] = {"file": "; ".join(names), "notes": []}
    pool = ThreadPoolExecutor(jobs)
    try:
        pending = {
            pool.submit(grader.result, student, paths, inbox.extras.get(student, [])): student
            for student, paths in inbox.notebooks.items()
        }
        for done in tqdm(as_completed(pending), total=len(pending), disable=None):
            results[pending[done]] |= done.result()
    finally:
        pool.shutdown(cancel_futures=True)
    _withhold_doubtful(results, inbox, students)
    _add_notes_on_files(results, inbox)
    return reports.write(folder, grader.assignment, grader.record, results)


def _withhold_doubtful(results: dict[str, Result], inbox: owners.Inbox, roster: Any) -> None:
    """A notebook that was issued to someone who has handed in nothing may well be theirs.

    So it counts for nobody until the marker decides, by renaming it ID.ipynb.
    """
    for student in roster:
        file, issued = results[student]["file"], results[student].get("issued to", "")
        if issued in roster and not inbox.notebooks[issued] and file != f"{student}.ipynb":
            note = f"The notebook was issued to {issued}."
            results[file] = {"file": file, "status": "not on roster", "notes": [note]}
            results[file]["issued to"] = issued
            results[student] = {"file": "", "status": "missing", "notes": []}
            inbox.doubts[file] = {student}


def _add_notes_on_files(results: dict[str, Result], inbox: owners.Inbox) -> None:
    for file, named in inbox.doubts.items():
        if named:
            results[file]["notes"].append(f"The path names {' and '.join(sorted(named))}.")
        for student in {*named, results[file].get("issued to", "")} & set(inbox.notebooks):
            results[student]["notes"].append(f"The unmatched file {file} may be theirs.")
    for student, extras in inbox.extras.items():
        results[student]["notes"].append(f"They handed in {', '.join(extras)}: open it yourself.")


class _Grader:
    def __init__(self, folder: Path, limits: Limits) -> None:
        self.folder, self.limits, self.record = folder, limits, read_record(folder)
        self.assignment = assignment = Assignment(folder / "source.ipynb")
        if "cases" in self.record:  # those that the students were given
            assignment.packed = self.record["cases"]
            assignment.public = checker.unpack(assignment.packed)
        secret = int(self.record["secret"], 16)
        self.hidden = {name: assignment.hidden(name, secret) for name in assignment.functions}
        self.earlier = self.record.get("earlier numbers", {})  # the answers, by their cell's text
        # A saved result is used again only if nothing that it depends on has changed.
        ours = [*Path(__file__).parent.glob("*.py"), *Path(checker.__file__).parent.glob("*.py")]
        code = [path.read_text("utf-8") for path in sorted(ours)]
        texts = [(cell.source, cell.metadata) for cell in assignment.notebook.cells]
        self.version = files.digest(code, secret, texts, self.earlier, astuple(limits))

    def try_the_model_answers(self) -> None:
        """Find a broken set-up before it costs anyone marks. This also fills Numba's cache."""
        ample = Limits(self.limits.seconds + 60, self.limits.megabytes)
        code, answers = self.assignment.model_code(), self.record["answers"]
        result = self._run(code, answers, ample)
        wrong = [f"{q}: {s['message']}" for q, s in result["scores"].items() if s["share"] < 1]
        if problems := [f"Cell {place}: {error}" for place, error in result["errors"]] + wrong:
            self._saved(code, answers).unlink(missing_ok=True)
            raise ValueError(f"the model answers fail here; is --megabytes too low?\n{problems[0]}")

    def result(self, student: str, paths: list[Path], extras: list[str]) -> Result:
        """One student's status, notes and marks. `extras` names their other files."""
        if len(paths) != 1:
            return {"status": "several files" if paths else "missing"}
        students, assignment = self.record["students"], self.assignment
        entry = students.get(student, self.record)
        try:
            handout = assignment.handout(student, entry.get("numbers"))
            work = submissions.read(paths[0], assignment, handout, self.record.get("wordings", ()))
        except Exception as error:  # a damaged file can break the reader in any way
            return {
                "status": "corrupt",
                "notes": [f"It is not a readable notebook: {error!s:.200}"],
            }
        if other := self._other_assignment(work):
            return {"status": "wrong assignment", "notes": [f"It is {other:.60}."]}
        result: Result = {"status": "graded", "notes": []}
        if self.record["variants"] and (issued := work.stamp.get("student")) != student:
            result["notes"].append(f"The notebook was issued to {issued or 'nobody'!s:.60}.")
            result["issued to"] = str(issued)
        elif work.other_numbers and work.other_numbers not in self.earlier:
            result["changed numbers"] = True
            result["notes"].append("The cell of numbers differs from the handout's.")
        if students and student not in students:
            return result | {"status": "not on roster"}
        try:
            run = self._run(work.code, entry["answers"], self.limits)
        except Exception as error:  # whatever the code did, the rest of the class is graded
            return {"status": "failed to run", "notes": [f"{error!r:.200}"]}
        result |= {"scores": {}, "to mark": {}, "elsewhere": work.elsewhere}
        for question in assignment.questions:
            if question.kind == "written":
                _add_written(result, student, question, work, extras)
            else:
                _add_score(result, student, question, work, run["scores"][question.name])
        if work.elsewhere and not work.answers:
            result["notes"].append("There is text to read in marking.ipynb.")
        _add_errors(result, work, run["errors"])
        return result

    def _other_assignment(self, work: Work) -> str:
        if work.stamp.get("assignment") not in (None, self.assignment.name):
            return str(work.stamp["assignment"])
        renamed = work.graded_names - {question.name for question in self.assignment.questions}
        if renamed and work.stamp.get("format", self.record["format"]) != self.record["format"]:
            return "from another edition"
        if "assignment" not in work.stamp and len(renamed) > len(work.graded_names) / 2:
            return "for another assignment, to judge by its questions"
        return ""

    def _run(self, code: Code, answers: Any, limits: Limits) -> Result:
        """The automatic scores and the cells' errors, from an earlier run if there was one."""
        path = self._saved(code, answers)
        if path.exists():
            return json.loads(path.read_bytes())
        with contextlib.closing(Session(code, list(self.hidden), limits)) as session:
            scores = {name: vars(score) for name, score in self._scores(session, answers).items()}
        run = {"scores": scores, "errors": list(session.errors.items())}
        if not any(map(_LACKING.match, session.errors.values())):  # the marker may install it
            files.write(path, json.dumps(run))
        return run

    def _saved(self, code: Code, answers: Any) -> Path:
        return self.folder / "results" / f"{files.digest(self.version, code, answers)}.json"

    def _scores(self, session: Session, answers: Any) -> dict[str, scoring.Score]:
        """All that feedback may quote is asked first, before the code has met a hidden input."""
        questions, public = self.assignment.questions, self.assignment.public
        numbers = [q.name for q in questions if q.kind == "number"]
        scores = {name: self._number_score(session, name, answers) for name in numbers}
        tried = {name: scoring.try_public(session, name, public[name]) for name in self.hidden}
        for name, hidden in self.hidden.items():
            scores[name] = scoring.score_function(session, name, public[name], tried[name], hidden)
        tests = [q.name for q in questions if q.kind == "test"]
        return scores | {name: scoring.score_test(session, name) for name in tests}

    def _number_score(self, session: Session, name: str, answers: Any) -> scoring.Score:
        """If the class's numbers were corrected, an answer may be for any that were given out."""
        best = scoring.score_number(session, name, answers[name])
        for earlier in self.earlier.values():
            if (score := scoring.score_number(session, name, earlier[name])).share > best.share:
                best = replace(score, note=f"{name} is for the numbers of an earlier handout.")
        return best


def _key(student: str, question: Question, cells: list[Cell]) -> str:
    """Names one version of one answer."""
    contents = [(cell["text"].split(), cell["attachments"]) for cell in cells]
    return files.digest(student, question.name, contents)


def _add_written(
    result: Result, student: str, question: Question, work: Work, extras: list[str]
) -> None:
    """Only a student who wrote nothing anywhere can be given 0 unread."""
    name, cells = question.name, work.answers[question.name]
    if cells:
        elsewhere = work.elsewhere
        # A corrected comment in some function should not undo the mark for a proof.
        marked = cells + [cell for cell in elsewhere if cell["type"] != "code"]
    else:  # it may have been typed under another question
        marked = elsewhere = sum(work.answers.values(), work.elsewhere)
    if not (marked or extras or question.is_task):
        result["scores"][name] = (0, "Not answered.")
        return
    own = [cell for cell in cells if not cell["in question"]]
    keys = [_key(student, question, marked), first_edition.key(student, name, own or cells)]
    reason = f"They also handed in {', '.join(extras)}." if extras else ""
    result["scores"][name] = (None, "")
    result["to mark"][name] = dict(cells=cells, elsewhere=elsewhere, keys=keys, reason=reason)
    if elsewhere and not cells:
        result["notes"].append(f"{name} is empty, but there is text elsewhere in the notebook.")


def _add_score(result: Result, student: str, question: Question, work: Work, score: Any) -> None:
    name, mark, solver = question.name, round(score["share"] * question.points, 2), score["calls"]
    result["scores"][name] = (mark, score["message"])
    if score["note"]:
        result["notes"].append(score["note"])
    if not (solver and mark):
        return
    # Only a person can tell a comparison with the package from a call that does the work.
    reason = f"It calls tdlambda's {solver}. If the work is its own, it earns {mark:g}."
    relevant = re.compile(rf"\b({name}|{solver}|td|tdlambda)\b")
    cells = [c for c in work.changed if c["type"] == "code" and relevant.search(c["text"])]
    result["scores"][name] = (None, f"{score['message']}\n\n{reason}")
    result["to mark"][name] = dict(
        cells=cells, keys=[_key(student, question, cells)], reason=reason
    )
    result["notes"].append(f"{name} calls tdlambda's {solver}: mark it by hand.")


def _add_errors(result: Result, work: Work, errors: list[Any]) -> None:
    """A given cell fails only because an answer does, and that answer has its own message."""
    changed = {cell["place"]: cell["text"].partition("\n")[0] for cell in work.changed}
    own = [(place, error) for place, error in errors if place in changed]
    result["errors"] = [f"Cell {place}: {changed[place]:.80}\n{error}" for place, error in own]
    # A cell that met a limit, or lacked a library or a file, may work on the student's computer.
    for place, error in errors:
        if not error.startswith("It raised") or _LACKING.match(error):
            result["notes"].append(f"Cell {place}: {error}")
