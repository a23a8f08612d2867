"""The grader's side inside a student's process. It never sees the secret or an expected result."""

from __future__ import annotations

import _thread
import builtins
import json
import os
import re
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import matplotlib.pyplot as plt
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from tdlambda import course
from tdlambda.course.calling import call, plain

_INHERITED = ("PATH", "HOME", "USERPROFILE", "SYSTEMROOT", "LANG", "PYTHON", "NUMBA", "MPL")


class _TimeOut(BaseException):
    """Not an `Exception`, so that a cell's ``except Exception`` lets it through."""


class _Shell(InteractiveShell):
    """Runs a cell as Jupyter does, with nothing to show, install or leave."""

    def _nothing(self, *_: Any, **__: Any) -> None:
        pass

    ask_exit = enable_gui = showtraceback = showsyntaxerror = init_virtualenv = _nothing

    def enable_matplotlib(self, gui: Any = None) -> tuple[None, str]:
        return None, "agg"


class _Kernel:
    def __init__(self, folder: str, functions: list[str]) -> None:
        config = Config(HistoryManager={"enabled": False})
        self.shell = _Shell.instance(config=config, ipython_dir=folder)
        self.shell.ast_node_interactivity = "none"
        for magic in ("pip", "conda"):
            self.shell.register_magic_function(lambda line: None, magic_name=magic)
        self.names, self.functions = functions, dict[str, Any]()
        self.when_defined: dict[str, dict[str, Any]] = {}  # the names that each function then saw
        self.deadline = float("inf")
        signal.signal(signal.SIGINT, self._interrupt)
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        while True:
            time.sleep(0.2)
            if time.process_time() > self.deadline:
                _thread.interrupt_main()

    def _interrupt(self, *_: Any) -> None:
        if time.process_time() > self.deadline:  # otherwise it is the marker's Ctrl-C
            raise _TimeOut

    def run(self, source: str, seconds: float) -> dict[str, str]:
        """The cell's error, if it has one."""
        self.deadline = time.process_time() + seconds
        result = self.shell.run_cell(source)
        self.deadline = float("inf")
        plt.close("all")
        # A later `rmse = 0.3` must not cost the marks for `def rmse`.
        namespace = self.shell.user_ns
        for name in self.names:
            if callable(found := namespace.get(name)) and found is not self.functions.get(name):
                # A large array is left out, so that `del` still frees its memory.
                small = {n: v for n, v in namespace.items() if sys.getsizeof(v, 0) < 2**20}
                self.functions[name], self.when_defined[name] = found, vars(builtins) | small
        error = result.error_before_exec or result.error_in_exec
        if error is None:
            return {}
        text = re.sub(r"<ipython-input-\S+>, ", "", f"{error!s:.300}")
        return {"type": type(error).__name__, "text": text}

    def value(self, name: str) -> dict[str, Any]:
        if name not in self.shell.user_ns:
            return {"undefined": True}
        try:
            return {"value": plain(self.shell.user_ns[name])}
        except Exception as error:
            return {"error": f"It cannot be read as numbers: {error!s:.200}"}

    def call(self, name: str, cases: list[Any], seconds: float, rewound: bool) -> list[Any]:
        if name not in self.functions:
            return [{"undefined": True}] * len(cases)
        with self.shell.builtin_trap, self._rewound(name) if rewound else nullcontext():
            self.shell.user_ns.update(self.functions)
            outcomes = call(self.functions[name], cases, seconds)
        plt.close("all")
        return outcomes

    @contextmanager
    def _rewound(self, name: str) -> Iterator[None]:
        """For a while, give names the meanings that they had when this function was defined."""
        namespace = self.shell.user_ns
        latest = dict(namespace)
        namespace.update(self.when_defined[name])
        try:
            yield
        finally:
            namespace.clear()
            namespace.update(latest)


def serve(connection: Any, folder: str, functions: list[str]) -> None:
    """Answer requests, each a method of `_Kernel` with its arguments, until there are no more."""
    os.chdir(folder)
    for name in [name for name in os.environ if not name.upper().startswith(_INHERITED)]:
        del os.environ[name]
    # A left-over `!pip install` installs nothing.
    os.environ.update(TMPDIR=folder, PIP_NO_INDEX="1", PIP_DRY_RUN="1")
    sys.stdout = sys.stderr = open(os.devnull, "w", encoding="utf-8")  # noqa: SIM115
    for descriptor in (1, 2):
        os.dup2(sys.stdout.fileno(), descriptor)
    # The notebook's own checks count for nothing, and would spend time on endless loops.
    course.check = lambda *_, **__: course.Feedback(True, None, "")
    kernel = _Kernel(folder, functions)
    while True:
        method, *arguments = json.loads(connection.recv_bytes())
        connection.send_bytes(json.dumps(getattr(kernel, method)(*arguments)).encode())
