import multiprocessing
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

import tdlambda as td
from tdlambda.learning import parallel

WALK = td.problems.random_walk(19, left=-1)
STUDY = dict(lam=[0, 0.9], alpha=[0.1, td.step_sizes.polynomial(1)], runs=9, episodes=5, rng=4)


@contextmanager
def dask_executor():
    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "n_workers": 2,
        "threads_per_worker": 1,
    }
    local["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**local) as cluster, Client(cluster) as client:
        yield client.get_executor()


@pytest.mark.parametrize(
    "make_executor",
    [
        lambda: ThreadPoolExecutor(1),
        lambda: ProcessPoolExecutor(2, multiprocessing.get_context("spawn")),
        dask_executor,
    ],
    ids=["one thread", "processes", "dask"],
)
def test_one_rng_gives_one_result_on_any_executor(make_executor):
    with make_executor() as executor:
        for sweep in (td.sweep, td.sweep_forward):
            elsewhere = sweep(WALK, executor=executor, **STUDY)
            assert_array_equal(elsewhere.rmse, sweep(WALK, **STUDY).rmse)


def test_a_schedule_that_cannot_reach_another_process_is_named():
    def local(n):
        return 0.1

    with ProcessPoolExecutor(1) as pool:
        for alpha in (lambda n: 0.1, local, td.step_sizes.per_state(local)):
            with pytest.raises(TypeError, match="alpha cannot be sent to another process"):
                td.sweep(WALK, executor=pool, **STUDY | {"alpha": alpha})


def test_only_a_long_sweep_shows_a_bar(capsys, monkeypatch):
    monkeypatch.delenv("TQDM_DISABLE", raising=False)
    monkeypatch.setattr(parallel, "_QUIET_SECONDS", float("inf"))
    td.sweep(WALK, **STUDY)
    monkeypatch.setattr(parallel, "_QUIET_SECONDS", -1)
    td.sweep(WALK, progress=False, **STUDY)
    assert capsys.readouterr().err == ""
    td.sweep(WALK, **STUDY | {"runs": 9000})
    assert "/9000" in capsys.readouterr().err


def test_blas_gets_its_threads_back_however_sweeps_overlap():
    def sweep(runs):
        td.sweep(WALK, features=td.features.hat(19, 3), **STUDY | {"runs": runs})

    with threadpool_limits(2), ThreadPoolExecutor(4) as callers:
        list(callers.map(sweep, [1, 50, 5, 200] * 5))
        assert {pool["num_threads"] for pool in threadpool_info()} == {2}


def test_an_error_in_a_run_reaches_the_caller():
    with pytest.raises(ValueError, match=r"alpha\[3\] is -1"):
        td.sweep(WALK, **STUDY | {"alpha": lambda n: 2 - n})


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize(
    "call",
    [
        "td.sweep(chain, lam=1, alpha=[1e-9] * 64, runs=2, steps=steps, true_values=chain.r)",
        "td.learn(data, n_states=10**6, gamma=1, lam=1, alpha=1e-9)",
        "td.learn_forward(data, n_states=10**6, gamma=1, lam=1 - 1e-9, alpha=1e-9)",
        "td.learn_forward(td.problems.coin_chain().sample(steps=min(steps, 9000)), gamma=1,"
        " lam=1 - 1e-9, alpha=1e-9, features=np.ones((2, 10**4)))",
        "td.n_step_returns(data, np.zeros(10**6), gamma=1, n=steps // 2)",
    ],
)
def test_ctrl_c_stops_a_learner_in_the_middle_of_an_episode(call):
    # Left alone, each call would take many minutes. A short one compiles its loop first.
    script = f"""
import os, signal, threading, numpy as np, tdlambda as td
signal.signal(signal.SIGINT, signal.default_int_handler)
chain = td.problems.random_chain(10**4, gamma=0.99999, rng=0)
for steps in (10, 3 * 10**6):
    states = np.arange(steps) % 10**6
    data = td.Episodes.from_arrays(states, states, states, np.zeros(steps), [0, steps])
    if steps > 10:
        threading.Timer(2, os.kill, (os.getpid(), signal.SIGINT)).start()
    {call}
"""
    child = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert child.stderr.endswith(b"KeyboardInterrupt\n")
