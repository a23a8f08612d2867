"""Call an answer under a time limit, and reduce what happens to plain data."""

from __future__ import annotations

import io
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np

from .watching import TimeOut, Watch, in_library

# What happened on one input: the "value" or the "error", and what was "printed". It may also say
# that the answer was "stopped" at a limit, that this input was "skipped" because of an earlier
# stop, or which of our solvers the answer "calls".
Outcome = dict[str, Any]

_MAX_CHARACTERS = 2000
_MAX_LINES = 20


def call(answer: Callable[..., Any], cases: list[Any], seconds: float) -> list[Outcome]:
    """One outcome for each case. All of them together may take `seconds` of CPU time."""
    watch = Watch(seconds)
    outcomes: list[Outcome] = []
    for case in cases:
        if outcomes and "stopped" in outcomes[-1]:
            outcomes.append(outcomes[-1] | {"skipped": True, "printed": ""})
            continue
        # A case holds its arguments as source code, so each call gets fresh copies.
        arguments = [eval(source, {"np": np}) for source in case["arguments"].values()]
        with captured() as printout:
            outcome = _attempt(answer, arguments, watch)
        outcome["printed"] = printout.excerpt()
        if watch.solver:
            outcome["calls"] = watch.solver
        outcomes.append(outcome)
    return outcomes


def _attempt(answer: Callable[..., Any], arguments: list[Any], watch: Watch) -> Outcome:
    try:
        return {"value": watch.run(lambda: plain(answer(*arguments)))}
    except TimeOut:
        return {"error": "Time-out: it did not finish. Does a loop never end?", "stopped": True}
    except MemoryError:
        return {"error": "It ran out of memory.", "stopped": True}
    except NotImplementedError:
        return {"error": "It is not written yet: it still raises NotImplementedError."}
    except (Exception, SystemExit) as error:
        return {"error": f"It raised {type(error).__name__}: {error!s:.300}{_place(error)}"}


def _place(error: BaseException) -> str:
    """The last line of the answer's own code that led to the error, if there is one."""
    calls = traceback.walk_tb(error.__traceback__)
    own = [(frame, number) for frame, number in calls if not in_library(frame)]
    if not own:
        return ""
    (last,) = traceback.StackSummary.extract(iter(own[-1:]))
    return f"\n  in {last.name}, line {last.lineno}: {last.line!s:.200}"


def plain(value: Any, depth: int = 5) -> Any:
    """Nested lists of floats; anything else becomes None or text."""
    if hasattr(value, "to_numpy"):  # a loop over a pandas table would give its headings
        value = value.to_numpy()
    if hasattr(value, "tolist"):
        value = value.tolist()
    is_sequence = isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
    if is_sequence and depth > 0:
        return [plain(item, depth - 1) for item in islice(value, 10_000)]
    if isinstance(value, complex) or hasattr(value, "__float__"):
        number = complex(value)  # an eigenvalue may keep an imaginary part from rounding
        is_complex = abs(number.imag) > 1e-7 * max(1, abs(number))
        return repr(number) if is_complex else number.real
    return None if value is None else f"{value!r:.80}"


class Printout(io.StringIO):
    """Keeps only the start of what is printed, so that a loop cannot fill the memory."""

    def write(self, text: str) -> int:
        room = _MAX_CHARACTERS + 1 - self.tell()  # one spare, to show that there was more
        super().write(text[:room])
        return len(text)

    def __call__(self, data: dict[str, Any], *_: Any, **__: Any) -> None:
        """Take what IPython's `display` would publish."""
        print(data.get("text/plain", ""), file=self)

    def excerpt(self) -> str:
        """The first lines, and a remark if there were more."""
        kept = self.getvalue()
        lines = kept[:_MAX_CHARACTERS].splitlines()
        if len(kept) > _MAX_CHARACTERS or len(lines) > _MAX_LINES:
            lines = [*lines[:_MAX_LINES], "… and more"]
        return "\n".join(lines).rstrip()


@contextmanager
def captured() -> Iterator[Printout]:
    """Send all that this block prints or displays to a new `Printout`."""
    outlets: list[tuple[Any, str]] = [(sys, "stdout"), (sys, "stderr")]
    ipython = sys.modules.get("IPython")
    notebook = ipython and ipython.get_ipython()
    if notebook:
        outlets.append((notebook.display_pub, "publish"))
    originals = [getattr(owner, name) for owner, name in outlets]
    printout = Printout()
    try:
        for owner, name in outlets:
            setattr(owner, name, printout)
        yield printout
    finally:
        for (owner, name), original in zip(outlets, originals):
            # If two checks overlap, the one that took the real outlet gives it back.
            if not isinstance(original, Printout):
                setattr(owner, name, original)
