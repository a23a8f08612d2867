"""What runs in the browser: the reader's code, and then the assignments' checker on it."""

import json
import linecache
import traceback
from typing import Any

from tdlambda.course.calling import captured
from tdlambda.course.checker import check

FILE = "<your code>"
SECONDS = 5


def define(code: str) -> dict[str, Any]:
    """Run the code afresh, so that nothing is left from an earlier attempt."""
    linecache.cache[FILE] = (len(code), None, code.splitlines(keepends=True), FILE)
    names: dict[str, Any] = {"__name__": "__main__"}
    exec(compile(code, FILE, "exec"), names)
    return names


def explain(error: BaseException) -> str:
    """Python's own report, with the reader's lines only."""
    report = traceback.TracebackException.from_exception(error)
    own = [frame for frame in report.stack if frame.filename == FILE]
    lines = [*traceback.format_list(own[-3:]), *report.format_exception_only()]
    if isinstance(error, ModuleNotFoundError):
        lines[len(own[-3:]) :] = [f"No module named {error.name!r}. "]
        lines.append("This page has NumPy and the standard library.")
    return "".join(lines).replace(f'File "{FILE}", line', "Line").rstrip()


def attempt(code: str, name: str, cases: str) -> dict[str, Any]:
    try:
        with captured() as printout:
            answer = define(code).get(name)
    except BaseException as error:
        text = f"Your code stopped before it could be checked.\n\n{explain(error)}"
        return {"passed": False, "text": text, "printed": printout.excerpt()}
    if not callable(answer):
        text = f"Your code must define a function named {name}."
        return {"passed": False, "text": text, "printed": printout.excerpt()}
    feedback = check(name, answer, cases, seconds=SECONDS)
    return vars(feedback) | {"printed": printout.excerpt()}


def learning_curves(code: str, name: str, runs: list[str], setting: list[Any]) -> list[Any]:
    """The reader's RMSE history on each run of the walk.

    A run is its episodes with spaces between, and an episode is the states that it visits.
    """
    last = setting[0] - 1

    def transitions(visits: str) -> list[tuple[int, float, int | None, bool]]:
        states = list(map(int, visits))
        moves = [(state, 0.0, after, False) for state, after in zip(states, states[1:])]
        return [*moves, (states[-1], float(states[-1] == last), None, True)]

    with captured():
        answer = define(code)[name]
        results = [answer(list(map(transitions, run.split())), *setting) for run in runs]
    return [list(map(float, history)) for _, history, _ in results]


def respond(job: str, arguments: str) -> str:
    """The worker's one call. JSON goes each way."""
    jobs: dict[str, Any] = {"attempt": attempt, "learning_curves": learning_curves}
    return json.dumps(jobs[job](**json.loads(arguments)))
