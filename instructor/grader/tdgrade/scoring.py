"""Put each question to a student's notebook, and mark the reply outside the student's process."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from tdlambda.course import checker
from tdlambda.course.calling import Outcome

from .functions import Case, Cases, leaves
from .running import Session

RIGHT = "Right."


@dataclass(frozen=True)
class Score:
    """`message` is for the student and `note` for the marker. `calls` names a borrowed solver."""

    share: float
    message: str
    note: str = ""
    calls: str = ""


def try_public(session: Session, name: str, exercise: dict[str, Any]) -> dict[str, list[Outcome]]:
    """A function's outcomes on the inputs of `check`, by kind.

    A later cell may have corrected one of its helpers, or used the helper's name for something
    else. So it gets the better of the notebook's last names and those that it first saw.
    """
    kinds, parts = exercise["cases"], len(exercise["parts"])

    def attempt() -> tuple[dict[str, list[Outcome]], float]:
        seconds = session.limits.seconds / len(kinds)
        tried = {kind: session.call(name, cases, seconds) for kind, cases in kinds.items()}
        passed = [_right(kinds[kind], tried[kind], parts).all(axis=0) for kind in kinds]
        return tried, float(np.mean(passed))

    tried, share = attempt()
    if share == 1 or any("stopped" in outcome for kind in kinds for outcome in tried[kind]):
        return tried
    session.rewound.add(name)
    tried_as_defined, share_as_defined = attempt()
    if share_as_defined > share:
        return tried_as_defined
    session.rewound.remove(name)
    return tried


def score_function(
    session: Session,
    name: str,
    exercise: dict[str, Any],
    tried: dict[str, list[Outcome]],
    hidden: Cases,
) -> Score:
    """An equal share for each result and kind of input.

    A share needs every public input and most of the hidden ones. So `check` tells an honest
    student their mark, and an answer that was fitted to the public inputs earns nothing.
    """
    seconds, parts = session.limits.seconds / len(hidden), len(exercise["parts"])
    public: list[Outcome] = []
    unseen: list[Outcome] = []
    earned = {}  # for each kind, whether each part has its share
    misses = 0  # hidden inputs that failed and cost nothing
    for kind, cases in exercise["cases"].items():
        outcomes = tried[kind]
        if "undefined" in outcomes[0]:
            return Score(0, _undefined(session, name))
        public += outcomes
        earned[kind] = _right(cases, outcomes, parts).all(axis=0)
        if earned[kind].any():
            outcomes = [session.call(name, [case], seconds)[0] for case in hidden[kind]]
            unseen += outcomes
            right = _right(hidden[kind], outcomes, parts)
            earned[kind] &= right.mean(axis=0) > 0.5
            misses += (~right[:, earned[kind]]).any(axis=1).sum()
    share = float(np.mean(list(earned.values())))
    calls = next((outcome["calls"] for outcome in public + unseen if "calls" in outcome), "")
    _, report = checker.explain(exercise, public)
    notes = [f"{name} keeps marks although {misses} hidden input(s) failed."] if misses else []
    if any("stopped" in outcome for outcome in public):
        notes.append(f"{name} was stopped at a limit.")
    if share == 1:
        return Score(1, RIGHT, " ".join(notes), calls)
    if not report:
        report = "It passes the inputs of td.course.check, but not most of the unseen ones."
        notes.append(f"{name} is right on the public inputs only.")
    if all("error" in outcome for outcome in public):
        return Score(0, public[0]["error"], " ".join(notes))
    lost = _losses(earned, exercise["parts"])
    return Score(share, f"Marks lost on: {lost}.\n\n{report}", " ".join(notes), calls)


def _losses(earned: dict[str, Any], parts: list[str]) -> str:
    """The kinds of input that lost marks, each with the parts at fault unless all were."""
    losses = []
    for kind, right in earned.items():
        if not right.any():
            losses.append(kind)
        elif not right.all():
            wrong = [part for part, is_right in zip(parts, right) if not is_right]
            losses.append(f"{kind} (only for {' and '.join(wrong)})")
    return ", ".join(losses)


def _right(cases: list[Case], outcomes: list[Outcome], parts: int) -> Any:
    """For each case, whether each of its results is right."""
    table = np.zeros((len(cases), max(parts, 1)), bool)
    for row, case, outcome in zip(table, cases, outcomes, strict=True):
        got = outcome.get("value")
        if not parts:
            row[:] = checker.agree(got, case["right"])
        elif isinstance(got, list) and len(got) == parts:
            row[:] = list(map(checker.agree, got, case["right"]))
    return table


def score_number(session: Session, name: str, expected: Any) -> Score:
    outcome = session.value(name)
    if "value" not in outcome:
        return Score(0, outcome.get("error") or _undefined(session, name))
    return compare_numbers(outcome["value"], expected)


def compare_numbers(value: Any, expected: Any) -> Score:
    """An equal share for each entry within 0.1%. The message never gives the right number."""
    wanted, given = leaves(expected), leaves(value)
    if len(given) != len(wanted):
        return Score(0, f"The answer should be {len(wanted)} number(s), but is {value!s:.200}.")
    faults = []
    for i, (got, right) in enumerate(zip(given, wanted), 1):
        which = f"Entry {i} of {len(wanted)}" if len(wanted) > 1 else "The answer"
        if not isinstance(got, float):
            faults.append(f"{which}, {got}, is not a real number.")
        elif not np.isclose(got, right, rtol=1e-3, atol=1e-9):
            faults.append(f"{which}, {got:.6g}, is not right for your numbers.")
    return Score(1 - len(faults) / len(wanted), " ".join(faults[:20]) or RIGHT)


def score_test(session: Session, name: str) -> Score:
    """All or nothing. What a hidden assertion says is not passed on."""
    error = session.value(name).get("stopped") and "It could not be run to its end."
    if error := session.errors.get(name) or error:
        return Score(0, f"The tests did not pass. {error.partition(': ')[0].rstrip('.')}.")
    return Score(1, RIGHT)


def _undefined(session: Session, name: str) -> str:
    for place, error in session.errors.items():
        if isinstance(place, int) and name in session.sources[place]:
            return f"Cell {place} did not run to its end, so {name} is not defined. {error}"
    return f"Not answered: the notebook does not define {name}."
