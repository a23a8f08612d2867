"""Watch an answer as it runs: stop it when its time is up, and notice if it uses our solvers.

A browser has no threads or signals to stop a loop with. So this uses `sys.settrace`, the hook
by which a debugger gets control at each call and before each line.
"""

from __future__ import annotations

import opcode
import sys
import time
from collections.abc import Callable
from types import FrameType
from typing import Any

_LIBRARIES = {"tdlambda", "numpy", "scipy", "numba", "llvmlite", *sys.stdlib_module_names}
_SOLVING_MODULES = ("tdlambda.learning", "tdlambda.exact", "tdlambda.process.solvers")
_JUMP_TO_ITSELF = bytes([opcode.opmap["JUMP_BACKWARD"], 1])  # the bytecode of `while True: pass`
_SECONDS_TO_LOAD = 30  # a library is imported, or compiled, on its first use
_PATIENCE = 20  # an answer that only waits is stopped this many times its allowance late


class TimeOut(BaseException):
    """Not an `Exception`, so that an answer's ``except Exception`` lets it through."""

    def __init__(self, watch: Watch) -> None:
        self.watch = watch

    def __del__(self) -> None:
        # Python switches a hook off when it raises. If this exception is thrown away while the
        # answer still runs, a bare `except:` has swallowed it, so switch the hook on again.
        if self.watch.running:
            swallower = sys._getframe(1)
            swallower.f_trace = self.watch.on_line
            sys.settrace(self.watch.on_call)


class Watch:
    """An allowance of CPU time, from now. `solver` names the first of ours that was called."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.cpu_start = time.process_time()
        self.wall_deadline = time.monotonic() + seconds
        self.running = False
        self.solver = ""

    def run(self, function: Callable[[], Any]) -> Any:
        """The function's result, or `TimeOut` once the allowance is spent."""
        debugger = sys.gettrace()
        try:
            self.running = True
            sys.settrace(self.on_call)
            return function()
        finally:
            self.running = False
            sys.settrace(debugger)

    def on_call(self, frame: FrameType, event: str, _: Any) -> Any:
        """Return the hook for the lines of the function that is called, or None for a library's."""
        if not in_library(frame):
            # A loop that never reaches a new line has to be watched at every instruction.
            frame.f_trace_opcodes = _JUMP_TO_ITSELF in frame.f_code.co_code
            return self.on_line
        module, name = frame.f_globals.get("__name__", ""), frame.f_code.co_name
        if not self.solver and _is_solver(module, name):
            self.solver = name
        if self.solver or name == "<module>":
            self.seconds = max(self.seconds, _SECONDS_TO_LOAD)
        return None

    def on_line(self, frame: FrameType, event: str, _: Any) -> Any:
        """Stop the answer here if its time is up."""
        # The wall clock is the cheaper one to read, but a busy machine must cost no marks.
        late = time.monotonic() - self.wall_deadline
        if late > 0 and event in ("line", "opcode"):
            computed = time.process_time() - self.cpu_start
            if computed > self.seconds or late > _PATIENCE * self.seconds:
                raise TimeOut(self)
        return self.on_line


def in_library(frame: FrameType) -> bool:
    """Whether this is installed code, and not the answer's own."""
    package = frame.f_globals.get("__name__", "").partition(".")[0]
    is_known = package in _LIBRARIES and "__file__" in frame.f_globals
    return is_known or "site-packages" in frame.f_code.co_filename


def _is_solver(module: str, function: str) -> bool:
    if function == "values":
        return module.startswith("tdlambda.")
    is_public = function[0].islower()
    return is_public and module.startswith(_SOLVING_MODULES)
