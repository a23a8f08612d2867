"""Compare an answer with an exercise's stored results, and explain the difference."""

from __future__ import annotations

import base64
import json
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .calling import Outcome, call

Trial = tuple[dict[str, Any], Outcome]  # a stored case, and what the answer did on it

_NO_RETURN = (
    "A function returns None if it ends without a `return`. Is one missing, or not reached on "
    "this input? Printing a result does not return it."
)


@dataclass(frozen=True)
class Feedback:
    """A verdict, true if `passed`. `mistake` is the known one that fits every input, or None.

    >>> feedback = td.course.check("rmse", lambda x, true_values, terminal: 0)
    >>> feedback.passed, feedback.mistake
    (False, None)
    """

    passed: bool
    mistake: str | None
    text: str

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self.text


def check(
    name: str, answer: Callable[..., Any], cases: str | None = None, *, seconds: float = 10
) -> Feedback:
    """Try a function on many inputs. If it is wrong, show the smallest failure and say why.

    `answer` gets copies of its arguments, and what it prints is shown for that failure only.
    `cases` comes with an assignment; without it, `name` is a practice exercise, and a wrong name
    lists those. The CPU time, `seconds`, is shared equally between the kinds of input.

    >>> td.course.check("rmse", lambda x, truth, _: np.sqrt(np.mean((x - truth) ** 2))).mistake
    'terminal-in-rmse'
    """
    exercises = unpack(cases)
    if name not in exercises:
        raise ValueError(f"name must be one of {', '.join(map(repr, exercises))}; got {name!r}")
    if not callable(answer):
        raise TypeError(f"answer must be the function itself, not its result; got {answer!r:.60}")
    if not seconds > 0:
        raise ValueError(f"seconds must be above 0; got {seconds!r}")
    exercise = exercises[name]
    kinds = exercise["cases"].values()
    outcomes = [each for kind in kinds for each in call(answer, kind, seconds / len(kinds))]
    mistake, report = explain(exercise, outcomes)
    passed = not report

    verdict = f"right on all {len(outcomes)} inputs" if passed else "not right yet"
    text = f"{name} is {verdict}."
    solver = next((outcome["calls"] for outcome in outcomes if "calls" in outcome), None)
    if solver:
        text += f" It calls tdlambda's own {solver}, so a marker must judge if the work is yours."
    if not passed:
        text += f"\n\n{report}"
        # Not in `explain`, which also writes graded feedback: there a printout could repeat
        # a hidden input from an earlier call.
        _, outcome = _smallest_failure(_trials(exercise, outcomes))
        if outcome["printed"]:
            text += f"\n\nOn that input it printed:\n{outcome['printed']}"
    return Feedback(passed, mistake, text)


def unpack(cases: str | None = None) -> dict[str, Any]:
    """Exercises by name, from compressed JSON.

    The default, practice.txt, has the inputs that `check` tried in version 0.1.0, with what that
    version's right and wrong functions returned. It is frozen, because that version's handouts
    check against it. It has no code, no hidden input and no function that is still graded.
    """
    packed = cases or Path(__file__).with_name("practice.txt").read_text("ascii")
    try:
        return json.loads(zlib.decompress(base64.b64decode(packed)))
    except (TypeError, ValueError, zlib.error):
        raise ValueError(
            f"cases must be the handout's CASES, unchanged; got {cases!r:.60}"
        ) from None


def agree(got: Any, expected: Any) -> bool:
    """Whether plain data matches a stored result, up to the order of arithmetic."""
    if isinstance(expected, list):
        return type(got) is list and len(got) == len(expected) and all(map(agree, got, expected))
    if expected is None or not isinstance(got, float) or got == expected:
        return got == expected
    if isinstance(expected, dict):  # a number with a tolerance of its own, perhaps to be rounded
        rounded = abs(got - round(got, expected["decimals"])) <= 2e-7 * max(1, abs(got))
        return rounded and abs(got - expected["value"]) <= expected["within"]
    return abs(got - expected) / max(1, abs(expected)) <= 1e-4


def explain(exercise: dict[str, Any], outcomes: list[Outcome]) -> tuple[str | None, str]:
    """The mistake that fits, and a report on the smallest failing input, if there is one."""
    trials = _trials(exercise, outcomes)
    if all(_fits(case, outcome) for case, outcome in trials):
        return None, ""
    case, outcome = _smallest_failure(trials)
    lines = ["The smallest input found on which it fails:"]
    lines += [f"  {name} = {source}" for name, source in case["arguments"].items()]
    lines += _differences(outcome, case["right"], exercise["parts"])
    for key, (mistake, advice) in exercise["mistakes"].items():
        if all(_fits(case, outcome, key) for case, outcome in trials):
            lines += ["", "On every input it behaves like this mistake:", advice]
            return mistake, "\n".join(lines)
    return None, "\n".join(lines)


def _trials(exercise: dict[str, Any], outcomes: list[Outcome]) -> list[Trial]:
    cases = [case for kind in exercise["cases"].values() for case in kind]
    return list(zip(cases, outcomes))


def _smallest_failure(trials: list[Trial]) -> Trial:
    tried = [(case, outcome) for case, outcome in trials if "skipped" not in outcome]
    failures = [(case, outcome) for case, outcome in tried if not _fits(case, outcome)]
    sizes = [len(str(case["arguments"])) for case, _ in failures]
    return failures[sizes.index(min(sizes))]


def _differences(outcome: Outcome, expected: Any, parts: list[str]) -> list[str]:
    """What was expected and what came. Of a result with named `parts`, only the wrong ones."""
    whole = ", ".join(parts) or "result"
    if "error" in outcome:
        return [f"Expected {whole}: {_show(expected)}", outcome["error"]]
    got = outcome["value"]
    if got is None:
        return [*_compare(whole, got, expected), _NO_RETURN]
    if not (parts and isinstance(got, list) and len(got) == len(parts)):
        return _compare(whole, got, expected)
    lines = []
    for part, got_part, expected_part in zip(parts, got, expected):
        if not agree(got_part, expected_part):
            lines += _compare(part, got_part, expected_part)
    return lines


def _compare(name: str, got: Any, expected: Any) -> list[str]:
    lines = [f"Expected {name}: {_show(expected)}", f"Returned {name}: {_show(got)}"]
    if isinstance(got, list) and isinstance(expected, list) and len(got) == len(expected) > 1:
        agreements = list(map(agree, got, expected))
        lines.append(f"The first wrong index is {agreements.index(False)}.")
    return lines


def _fits(case: dict[str, Any], outcome: Outcome, mistake: str = "") -> bool:
    """Whether the outcome is the right one or, given a known `mistake`, that mistake's."""
    expected = case["wrong"].get(mistake, case["right"])
    if expected == "raises":  # other code with the same mistake may fail in another way
        return "stopped" not in outcome and not _fits(case, outcome)
    return "value" in outcome and agree(outcome["value"], expected)


def _show(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_show, value)):.600}]"
    if isinstance(value, dict):
        value = round(value["value"], value["decimals"])
    if isinstance(value, float):
        return f"{value + 0:.7g}"  # adding 0 turns −0 into 0
    return str(value)
