"""Run one student's code in a process and a scratch folder of its own, and watch what it uses."""

from __future__ import annotations

import ast
import contextlib
import json
import multiprocessing
import os
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from tdlambda.course.calling import Outcome

Code = list[tuple[Any, str]]  # cells, each under its place in the notebook or a test's name

# Importing the libraries costs more than a whole notebook. Where forking is safe, it is done once.
START_METHOD = "forkserver" if sys.platform == "linux" else "spawn"
TIME_OUT = "Time-out: it was stopped after {:g} seconds of computing."
MAX_FILES = 200 * 2**20
_SETTINGS = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
_STARTING = threading.Lock()  # multiprocessing's list of children is not safe between threads


@dataclass(frozen=True)
class Limits:
    """CPU time for each cell and each function, and memory for the whole process."""

    seconds: float = 10
    megabytes: int = 2000

    @property
    def patience(self) -> float:
        """The wall time allowed for one step: ample, so that a busy machine costs no marks."""
        return 6 * self.seconds + 30


class _Ruined(Exception):
    """The process cannot be trusted with anything more."""


class Session:
    """A notebook that has been run, to which questions can be put.

    After a cell or a question that ruins the process, a fresh one goes on without it.
    """

    def __init__(self, code: Code, functions: list[str], limits: Limits) -> None:
        self.code, self.functions, self.limits = dict(code), functions, limits
        self.sources = dict(code)  # as written, whereas `code` loses what proves fatal
        self.errors: dict[Any, str] = {}
        self.rewound: set[str] = set()  # functions to call with the names that they first saw
        self.worker: _Worker | None = None
        self.deadline = time.monotonic() + 6 * limits.patience

    def close(self) -> None:
        if self.worker:
            self.worker.close()
        self.worker = None

    def value(self, name: str) -> Outcome:
        """The value of a variable."""
        try:
            return self._ask("value", name)
        except _Ruined as reason:
            return {"error": str(reason), "stopped": True}

    def call(self, name: str, cases: list[Any], seconds: float) -> list[Outcome]:
        """A function's outcome on each case."""
        inputs = [{"arguments": case["arguments"]} for case in cases]
        try:
            return self._ask("call", name, inputs, seconds, name in self.rewound)
        except _Ruined as reason:
            return [{"error": str(reason), "stopped": True}] * len(cases)

    def _ask(self, *request: Any) -> Any:
        while True:
            if time.monotonic() > self.deadline:
                raise _Ruined("Time-out: the notebook as a whole took too long.")
            if self.worker:
                break
            self._run_cells()
        try:
            return self.worker.ask(*request)
        except _Ruined:
            self.close()
            raise

    def _run_cells(self) -> None:
        self.worker = worker = _Worker(self.functions, self.limits)
        for place, source in list(self.code.items()):
            try:
                if time.monotonic() > self.deadline:
                    return
                error = worker.ask("run", source, self.limits.seconds)
                if error.get("type", "").endswith("MemoryError"):
                    raise _Ruined("It ran out of memory.")
            except _Ruined as reason:
                self.errors[place], definitions = str(reason), _definitions(source)
                self.code[place] = "" if definitions == source else definitions
                return self.close()
            if error.get("type") == "_TimeOut":
                self.errors[place] = TIME_OUT.format(self.limits.seconds)
            elif error:
                self.errors.setdefault(place, f"It raised {error['type']}: {error['text']}")


def _definitions(source: str) -> str:
    """A cell's imports and functions, which may be right although a trial of them was fatal."""
    try:
        statements = ast.parse(source).body
    except SyntaxError:
        return ""
    kinds = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef)
    return "\n".join(ast.unparse(each) for each in statements if isinstance(each, kinds))


def _serve(*arguments: Any) -> None:
    from .kernel import serve  # only a student's process needs Matplotlib

    serve(*arguments)


class _Worker:
    def __init__(self, functions: list[str], limits: Limits) -> None:
        self.limits = limits
        self.scratch = tempfile.TemporaryDirectory(prefix="grade-", ignore_cleanup_errors=True)
        context: Any = multiprocessing.get_context(START_METHOD)
        self.connection, theirs = context.Pipe()
        self.child = context.Process(target=_serve, args=(theirs, self.scratch.name, functions))
        with _STARTING:
            os.environ.update(_SETTINGS, MPLBACKEND="Agg")
            multiprocessing.set_forkserver_preload(["tdgrade.preloaded"])
            self.child.start()
        theirs.close()
        self.process = psutil.Process(self.child.pid)
        try:
            self.ask("value", "", starting=True)
        except _Ruined as reason:
            self.close()
            raise OSError(f"Python could not be started for the notebook. {reason}") from None

    def ask(self, *request: Any, starting: bool = False) -> Any:
        """The kernel's reply. It stops itself at the time limit; this is for when it cannot."""
        limits = Limits(60, self.limits.megabytes) if starting else self.limits
        try:
            cpu = sum(self.process.cpu_times()[:2]) + 2 * limits.seconds + 1
            wall = time.monotonic() + limits.patience
            self.connection.send_bytes(json.dumps(request).encode())
            while not self.connection.poll(0.1):
                if sum(self.process.cpu_times()[:2]) > cpu or time.monotonic() > wall:
                    raise _Ruined("Time-out: it did not finish. Does a loop never end?")
                self._check_space()
            return json.loads(self.connection.recv_bytes(50 * 2**20))
        except (EOFError, OSError, psutil.Error):
            raise _Ruined("It stopped Python, perhaps by running out of memory.") from None

    def _check_space(self) -> None:
        memory = stored = 0
        for process in [self.process, *self.process.children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                memory += process.memory_info().rss
        if memory > self.limits.megabytes << 20:
            raise _Ruined("It ran out of memory.")
        for path in Path(self.scratch.name).rglob("*"):
            with contextlib.suppress(OSError):
                stored += path.lstat().st_size
        if stored > MAX_FILES:
            raise _Ruined(f"It wrote more than {MAX_FILES >> 20} MB of files.")

    def close(self) -> None:
        family = [self.process]
        with contextlib.suppress(psutil.Error):
            family += self.process.children(recursive=True)
        for process in family:
            with contextlib.suppress(psutil.Error):
                process.kill()
        with _STARTING:
            self.child.join(10)
        self.connection.close()
        self.scratch.cleanup()
