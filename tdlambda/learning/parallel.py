"""Spreading runs over threads or any executor, with a progress bar."""

import math
import os
import pickle
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent import futures
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from .. import _checks as checks

_QUIET_SECONDS = 3  # a shorter sweep shows no bar
_POLL_SECONDS = 0.2
_BLAS_LOCK = threading.Lock()


def by_run(
    task: Callable[..., Any],
    seed: np.random.SeedSequence,
    runs: int,
    block_size: float,
    memory: float,
    executor: futures.Executor | None,
    progress: bool,
) -> list[Any]:
    """Call ``task(seeds, stop)`` on blocks of runs, and join the arrays that it returns.

    A block has up to `block_size` runs, and `memory` is that of one run. An interruption cancels
    the blocks that have not begun, and sets the flag `stop`, which only threads can see.
    """
    if executor is not None:
        _require_executor(executor, task)
    n_blocks = min(max(math.ceil(runs / block_size), 2 * cores()), runs)
    stop, pending = np.zeros(1, bool), deque[futures.Future[Any]]()
    with ExitStack() as cleanup:
        if executor is None:
            threads = min(cores(), max(int(checks.MAX_NUMBERS / memory), 1))
            executor = cleanup.enter_context(futures.ThreadPoolExecutor(threads))
        cleanup.callback(stop.fill, True)
        cleanup.callback(lambda: [future.cancel() for future in pending])
        for size in np.diff(np.arange(n_blocks + 1) * runs // n_blocks):
            pending.append(executor.submit(task, seed.spawn(size), stop))

        began, bar, results, finished = time.monotonic(), None, list[Any](), 0
        while pending:
            if futures.wait([pending[0]], _POLL_SECONDS).done:
                parts = pending.popleft().result()
                results = results or [np.empty((runs, *p.shape[1:]), p.dtype) for p in parts]
                for whole, part in zip(results, parts):
                    whole[finished : finished + len(part)] = part
                finished += len(parts[0])
            if progress and pending and bar is None and time.monotonic() - began > _QUIET_SECONDS:
                from tqdm import tqdm

                bar = tqdm(total=runs, initial=finished, unit="run", leave=False)
                cleanup.enter_context(bar)
            if bar is not None:
                bar.update(finished - bar.n)
    return results


def _require_executor(executor: Any, task: Callable[..., Any]) -> None:
    if not isinstance(executor, futures.Executor):
        raise TypeError(
            f"executor must be a concurrent.futures.Executor, got {executor!r:.60}; "
            "for Dask, pass client.get_executor()"
        )
    if isinstance(executor, futures.ProcessPoolExecutor):
        try:
            pickle.dumps(task)
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            raise TypeError(
                f"alpha cannot be sent to another process: {error}. Leave out the executor, use "
                "a schedule from td.step_sizes, or define yours at the top level of a module"
            ) from None


@contextmanager
def lone_blas() -> Iterator[None]:
    """Hold BLAS to one thread. Once woken, its others spin for 0.1 s on cores that runs need."""
    with _BLAS_LOCK, _thread_pools().limit(limits=1, user_api="blas"):
        yield


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def cores() -> int:
    """The number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
