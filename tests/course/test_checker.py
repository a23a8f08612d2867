"""Right answers pass, known mistakes are named, and other faults fail with no diagnosis.

The exercises are the practice ones, which handouts of format 1 also check against.
"""

import ast
import re
import subprocess
import sys
import threading
import zipfile
from fractions import Fraction
from pathlib import Path

import nbformat
import numpy as np
import pytest
from jupyter_client.manager import run_kernel

import tdlambda as td
from tdlambda.course.calling import call
from tdlambda.course.checker import explain, unpack

ROOT = Path(__file__).parents[2]
EXERCISES = unpack()
with zipfile.ZipFile(ROOT / "tests/grader/format-1.zip") as archive:
    SOLUTIONS = {
        cell.metadata.get("nbgrader", {}).get("grade_id"): cell.source
        for k in (1, 2, 3)
        for cell in nbformat.reads(archive.read(f"{k}/week/source.ipynb").decode(), 4).cells
    }
CLASSIC = "td_lambda_convergence"
TRUE_ONLINE = """
def true_online_td(episodes, x, gamma, lam, alpha):
    for episode in episodes:
        z, old = np.zeros(len(x)), 0
        for state, reward, next_state, done in episode:
            ahead = 0 if done else x[next_state]
            delta, moved = reward + gamma * ahead - x[state], x[state] - old
            z *= gamma * lam
            z[state] = (1 - alpha) * z[state] + 1
            x += alpha * (delta + moved) * z
            x[state] -= alpha * moved
            old = ahead
    return x
"""


def solution(*names):
    return "\n".join(SOLUTIONS[name] for name in names)


def edited(text, old, new):
    assert old in text
    return text.replace(old, new)


def source_of(name):
    if name == "true_online_td":
        return TRUE_ONLINE
    return solution(*(["n_step_returns"] if name == "lambda_returns" else []), name)


def compiled(name, source=None):
    namespace = {"np": np}
    exec(source or source_of(name), namespace)
    return namespace[name]


def with_lists(episodes, n, gamma, lam, alpha, truth, tolerance, number=float):
    gamma, lam, alpha = number(gamma), number(lam), number(alpha)
    V, errors = [number(0)] * n, []
    while episodes:  # this empties its argument
        trace = {}
        for s, r, t, done in episodes.pop(0):
            delta = number(r) - V[s]
            if not done:
                delta += V[t] * gamma
            trace[s] = trace.get(s, 0) + 1
            for u in trace:
                V[u] += trace[u] * delta * alpha
                trace[u] *= lam * gamma
            print(s, t)
        errors.append((sum((v - w) ** 2 for v, w in zip(V, truth)) / n) ** 0.5)
    first = next((i for i, e in enumerate(errors) if e < tolerance), -1)
    return [round(v, 4) for v in V], [round(e, 4) for e in errors], first


def with_arrays(episodes, n, gamma, lam, alpha, truth, tolerance, dtype=float):
    V, errors = np.zeros(n, dtype), []
    for episode in episodes:
        for t, (s, r, s2, done) in enumerate(episode):
            visits = [step[0] for step in episode[t::-1]]
            z = np.bincount(visits, (gamma * lam) ** np.arange(t + 1), n)
            V += z * (alpha * (r - V[s] + (np.False_ if done else gamma * V[s2])))
        errors.append(np.linalg.norm(V - truth) / np.sqrt(n))
    below = np.flatnonzero(np.array(errors) < tolerance)
    return V.round(4), np.round(errors, 4), below[0] if below.size else np.int64(-1)


def tie_rounded(nudge):
    source = edited(solution(CLASSIC), "round(value, 4)", f"round(value + {nudge}, 4)")
    return compiled(CLASSIC, edited(source, "round(error, 4)", f"round(error + {nudge}, 4)"))


def value_iteration(P, R, gamma):
    V, change = np.zeros(len(P)), 1
    while change > 1e-6:
        V, old = (P * (R + gamma * V)).sum(axis=1), V
        change = abs(V - old).max()
    return tuple(V)


def enumerated_noise(P, R, gamma, d, x):
    pairs = list(np.ndindex(P.shape))
    H = np.array([np.eye(len(x))[s] * (R[s, t] + gamma * x[t] - x[s]) for s, t in pairs])
    p = np.array([d[s] * P[s, t] for s, t in pairs])
    return [list(p @ H), np.array(p @ ((H - p @ H) ** 2).sum(axis=1))]


def summed_errors(episode, x, gamma, lam, horizon):
    deltas = [r + (0 if done else gamma * x[t]) - x[s] for s, r, t, done in episode]
    for t, (s, *_) in enumerate(episode):
        yield x[s] + sum((gamma * lam) ** k * d for k, d in enumerate(deltas[t : t + horizon]))


def pairs_of_runs(estimates, truth):
    e, runs = estimates - truth, range(len(estimates))
    pairs = [(e[i], e[j]) for i in runs for j in runs if i != j]
    return np.mean([a * b for a, b in pairs]), np.mean([(a - b) ** 2 / 2 for a, b in pairs])


def learned(**options):
    def answer(episodes, x, gamma, lam, alpha):
        settings = dict(gamma=gamma, lam=lam, alpha=alpha, n_states=len(x), initial=x)
        return td.learn(episodes, **settings, **options).values

    return answer


def by_mask(x, truth, terminal):
    keep = ~np.isin(np.arange(len(x)), terminal)
    return np.linalg.norm(x[keep] - truth[keep]) / np.sqrt(keep.sum())


def exact_drift(P, r, gamma, lam, features, d, leak):
    drift = td.exact.drift(td.MRP(P, r, gamma), lam=lam, features=features, weighting=d)
    return np.linalg.inv(drift.A + leak * np.eye(len(drift.b))) @ drift.b


RIGHT = [
    *((name, compiled(name)) for name in EXERCISES),
    (CLASSIC, with_lists),
    (CLASSIC, lambda *given: with_lists(*given, number=Fraction)),
    (CLASSIC, with_arrays),
    (CLASSIC, lambda *given: list(with_arrays(*given, dtype=np.float32))),
    (CLASSIC, tie_rounded(1e-12)),
    (CLASSIC, tie_rounded(-1e-12)),
    (CLASSIC, td.td_lambda_convergence),
    ("bellman_values", value_iteration),
    ("bellman_values", lambda *given: td.MRP(*given).values.round(4)),
    ("drift_and_noise", enumerated_noise),
    ("lambda_returns", summed_errors),
    ("n_step_returns", lambda e, x, gamma, n: summed_errors(e, x, gamma, 1, n)),
    ("bias_variance", pairs_of_runs),
    ("offline_td", learned(update="offline")),
    ("true_online_td", learned(trace="true_online")),
    ("fixed_point", exact_drift),
    ("rmse", by_mask),
]


@pytest.mark.parametrize(("name", "answer"), RIGHT)
def test_right_answers_pass(name, answer):
    feedback = td.course.check(name, answer)
    assert feedback.passed and feedback and feedback.mistake is None, str(feedback)


@pytest.mark.parametrize("name", EXERCISES)
def test_the_stored_results_are_those_of_the_first_editions_solutions(name):
    """Much more closely than `check` asks, since nothing computes practice.txt afresh."""

    def numbers(value):
        if isinstance(value, list):
            return [number for item in value for number in numbers(item)]
        return [round(value["value"], value["decimals"]) if isinstance(value, dict) else value]

    cases = [case for kind in EXERCISES[name]["cases"].values() for case in kind]
    for case, outcome in zip(cases, call(compiled(name), cases, 60), strict=True):
        assert numbers(outcome["value"]) == pytest.approx(
            numbers(case["right"]), rel=1e-6, abs=1e-7
        )


BOOTSTRAP = "0 if done else gamma * x[next_state]"
FIRST = "first == -1 and error < tolerance"
LOOP = "for state, reward, next_state, done in episode:"
COUNTED = "for t, (state, reward, next_state, done) in enumerate(episode, 1):"
# The mistake, the exercise, and pairs of old and new text in its model answer.
WRONG = [
    ("trace-kept", CLASSIC, "z = np.zeros(n_states)", "z = z if index else np.zeros(n_states)"),
    ("trace-wiped-early", CLASSIC, "z *= gamma * lam", "z *= 0 if done else gamma * lam"),
    ("current-state-only", CLASSIC, "x += alpha * delta * z", "x[state] += alpha * delta"),
    ("gamma-not-in-decay", CLASSIC, "gamma * lam", "lam"),
    ("lambda-not-in-decay", CLASSIC, "gamma * lam", "gamma"),
    ("gamma-not-in-target", CLASSIC, "gamma * x[", "x["),
    ("decay-after-increment", CLASSIC, "z[state] += 1", "z[state] += gamma * lam"),
    ("replacing", CLASSIC, "z[state] += 1", "z[state] = 1"),
    ("truncation-as-termination", CLASSIC, LOOP, COUNTED, "if done", "if t == len(episode)"),
    ("terminal-bootstrap", CLASSIC, "0 if done else ", ""),
    ("reads-terminal", CLASSIC, BOOTSTRAP, "(1 - done) * gamma * x[next_state]"),
    ("estimate-reset", CLASSIC, "z = np.zeros(n_states)", "x, z = np.zeros((2, n_states))"),
    ("counts-from-one", CLASSIC, "first = index", "first = index + 1"),
    ("threshold-not-strict", CLASSIC, "< tolerance", "<= tolerance"),
    ("rounded-threshold", CLASSIC, "error < tolerance", "history[-1] < tolerance"),
    ("last-crossing", CLASSIC, FIRST, "error < tolerance"),
    ("stops-early", CLASSIC, "first = index", "first = index; break"),
    ("never-is-one", CLASSIC, "history, first\n", "history, abs(first)\n"),
    ("never-is-zero", CLASSIC, "history, first\n", "history, max(first, 0)\n"),
    ("never-is-none", CLASSIC, "-1", "None"),
    ("never-is-length", CLASSIC, "-1", "len(episodes)"),
    ("no-square-root", CLASSIC, "np.sqrt", ""),
    ("sum-not-mean", CLASSIC, "np.mean", "np.sum"),
    ("mean-absolute-error", CLASSIC, "np.sqrt(np.mean", "np.mean(np.sqrt"),
    ("empty-episode-skipped", CLASSIC, "enumerate(episodes)", "enumerate(filter(len, episodes))"),
    ("initial-rmse", CLASSIC, "enumerate(episodes)", "enumerate([[], *episodes])"),
    ("not-rounded", CLASSIC, ", 4)", ", 15)"),
    ("not-rounded", CLASSIC, "round(value, 4)", "value"),
    ("not-rounded", CLASSIC, "round(error, 4)", "error"),
    ("empty-episode-skipped", CLASSIC, LOOP, f"if not episode: continue\n        {LOOP}"),
    (
        "trace-kept",
        CLASSIC,
        "z = np.zeros(n_states)",
        "z = z if index else np.zeros(n_states)",
        "x += alpha * delta * z",
        "x += alpha * delta * z; z *= not done",
    ),
    ("tail-weight-missing", "lambda_returns", "1 if n == horizon else ", ""),
    ("tail-weight-missing", "lambda_returns", "horizon + 1", "horizon"),
    ("plug-in", "bias_variance", "ddof=1", "ddof=0", " - variance / len(estimates)", ""),
    ("rounded-early", CLASSIC, "error = float", "x = x.round(4); error = float"),
    ("transposed", "bellman_values", "gamma * P", "gamma * P.T"),
    ("rewards-unweighted", "bellman_values", "(P * R)", "R"),
    ("first-reward-discounted", "bellman_values", "P, r)", "P, gamma * r)"),
    ("shared-count", "counting_td0", "/ visits[state]", "/ visits.sum()"),
    ("count-ahead", "counting_td0", "np.zeros", "np.ones"),
    ("count-reset", "counting_td0", LOOP, f"visits *= 0\n        {LOOP}"),
    ("terminal-in-rmse", "rmse", "true_values), terminal)", "true_values), [])"),
    ("noise-not-centred", "drift_and_noise", " - h @ h", ""),
    ("one-step-too-many", "n_step_returns", "t + n]", "t + n + 1]"),
    (
        "bootstrap-power",
        "n_step_returns",
        "x[next_state]",
        "x[next_state] * gamma**(n-len(window))",
    ),
    ("accumulating", "capped_td", "min(z[state] + 1, cap)", "z[state] + 1"),
    ("replacing", "capped_td", "min(z[state] + 1, cap)", "1"),
    ("horizon-ignored", "lambda_returns", "total = np.zeros", "horizon = 20; total = np.zeros"),
    ("dutch-trace", "true_online_td", "x[state] - old", "0"),
    ("squared-too-soon", "bias_variance", "estimates.mean(axis=0)", "estimates"),
    ("divided-by-runs", "bias_variance", "ddof=1", "ddof=0"),
    ("bias-uncorrected", "bias_variance", " - variance / len(estimates)", ""),
    ("leak-unscaled", "linear_td", "leak * theta", "leak * theta / alpha"),
    ("leak-missing", "fixed_point", "leak * np.eye", "0 * np.eye"),
    ("projection", "fixed_point", "gamma * lam", "gamma"),
    ("lambda-ignored", "fixed_point", "gamma * lam", "0"),
    ("drift-unweighted", "fixed_point", " * d)", ")"),
    (None, CLASSIC, "z[state] += 1", "z[state] += 1.01"),
    (None, CLASSIC, "round(error, 4)", "int(error * 1e4) / 1e4"),
    (None, CLASSIC, "round(value, 4)", "round(value, 3)"),
    (None, CLASSIC, "gamma * lam", "lam", "first = index", "first = index + 1"),
    (None, CLASSIC, "history, first\n", "history\n"),
    (None, CLASSIC, "    return", "    _ ="),
    (None, CLASSIC, "round(value, 4)", "str(round(value, 4))"),
    (None, CLASSIC, "round(value, 4)", "np.nan"),
]


@pytest.mark.parametrize("row", WRONG, ids=lambda row: f"{row[0]}-{row[1]}")
def test_a_slip_in_the_solution_is_named(row):
    mistake, name, *edits = row
    source = source_of(name)
    for old, new in zip(edits[::2], edits[1::2]):
        source = edited(source, old, new)
    feedback = td.course.check(name, compiled(name, source))
    assert (feedback.passed, feedback.mistake) == (False, mistake)
    assert ("like this mistake" in str(feedback)) == bool(mistake)


def test_the_input_shown_can_be_pasted_and_the_wrong_entry_is_named():
    wrong = compiled(CLASSIC, edited(solution(CLASSIC), "z[state] += 1", "z[state] = 1"))
    text, given = str(td.course.check(CLASSIC, wrong)), {}
    exec("\n".join(re.findall(r"^  (\w+ = .*)$", text, re.M)), {"np": np}, given)
    right, returned = td.td_lambda_convergence(**given)[0], wrong(**given)[0]
    assert ast.literal_eval(re.search("Expected v_final: (.*)", text)[1]) == right
    assert f"first wrong index is {np.flatnonzero(np.not_equal(right, returned))[0]}" in text


def test_an_exception_is_shown_with_its_line():
    def rmse(x, true_values, terminal):
        return np.mean(x, axis=3)

    text = str(td.course.check("rmse", rmse))
    assert "It raised AxisError" in text and "return np.mean(x, axis=3)" in text
    assert "TypeError" in str(td.course.check("rmse", lambda x: 0))
    assert "SystemExit" in str(td.course.check("rmse", lambda *_: sys.exit()))


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("rmse", "return", "_ ="),
        ("rmse", "return", "if terminal: return"),
        (CLASSIC, "    return", "    _ ="),
    ],
)
def test_a_missing_return_is_pointed_out(name, old, new):
    forgetful = compiled(name, edited(solution(name), old, new))
    assert "ends without a `return`" in str(td.course.check(name, forgetful))


@pytest.mark.parametrize("answer", [lambda *_: 0, lambda *_: [None], lambda *_: 1 / 0])
def test_no_other_fault_is_blamed_on_a_missing_return(answer):
    assert "`return`" not in str(td.course.check("rmse", answer))


@pytest.mark.parametrize("ending", ["return -1", "1 / 0", "while True: pass"])
def test_what_was_printed_on_the_failing_input_is_shown(ending, capsys):
    source = f"""
import sys
def rmse(x, true_values, terminal):
    print(repr(x))
    print(repr(true_values), file=sys.stderr)
    {ending}
"""
    text = str(td.course.check("rmse", compiled("rmse", source), seconds=0.4))
    x, truth = re.findall(r"^  \w+ = np\.(.*)$", text, re.M)
    printed = text.partition("\n\nOn that input it printed:\n")[2]
    for shown, source in zip(printed.splitlines(), (x, truth), strict=True):
        assert np.array_equal(eval(shown, vars(np).copy()), eval(source, vars(np).copy()))
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        ("a\n" * 20, "a\n" * 19 + "a"),
        ("a\n" * 21, "a\n" * 20 + "… and more"),
        ("a" * 10**6, "a" * 2000 + "\n… and more"),
    ],
    ids=["all", "many lines", "a long line"],
)
def test_only_the_start_of_a_long_printout_is_shown(printed, shown):
    text = str(td.course.check("rmse", lambda *_: print(printed, end="")))
    assert text.endswith(f"it printed:\n{shown}")


def test_a_printout_is_left_out_of_a_pass_and_of_graded_feedback():
    assert "print" not in str(td.course.check("rmse", lambda *a: print("hello") or by_mask(*a)))
    cases = [case for kind in EXERCISES["rmse"]["cases"].values() for case in kind]
    outcomes = call(lambda *_: print("hello"), cases, 10)
    assert outcomes[0]["printed"] == "hello"
    assert "hello" not in explain(EXERCISES["rmse"], outcomes)[1]


def test_a_time_out_is_shown_with_an_input_that_was_tried():
    def endless(x):
        while True:
            pass

    cases = [{"arguments": {"x": x}, "right": 0.0, "wrong": {}} for x in ("1000", "1")]
    exercise = {"cases": {"any": cases}, "parts": [], "mistakes": {}}
    assert "x = 1000\n" in explain(exercise, call(endless, cases, 0.05))[1]


def test_what_a_notebook_displays_counts_as_printed():
    code = """
import tdlambda as td
text = str(td.course.check("rmse", lambda *_: display({"a": 1})))
assert text.endswith("it printed:\\n{'a': 1}"), text
display("afterwards")
"""
    messages = []
    with run_kernel(cwd=ROOT) as client:
        reply = client.execute_interactive(code, output_hook=messages.append, timeout=60)
    assert reply["content"]["status"] == "ok"
    shown = [each["content"]["data"] for each in messages if each["msg_type"] == "display_data"]
    assert shown == [{"text/plain": "'afterwards'"}]


@pytest.mark.parametrize(
    "loop",
    [
        "while terminal: pass",
        "while terminal:\n        try: print(x[0])\n        except Exception: continue",
        "while terminal:\n        try: [np.sum(x) for _ in range(999)]\n        except: pass",
    ],
)
def test_an_endless_loop_is_stopped_and_costs_only_its_own_kind(loop):
    rmse = compiled("rmse", edited(solution("rmse"), "errors =", f"{loop}\n    errors ="))
    before = threading.active_count(), sys.stdout, sys.gettrace()
    text = str(td.course.check("rmse", rmse, seconds=0.4))
    assert "Time-out" in text and "mistake" not in text and "terminal = []" not in text
    assert (threading.active_count(), sys.stdout, sys.gettrace()) == before


def test_the_stop_button_ends_the_check_and_leaves_nothing_behind():
    def interrupted(*_):
        calls.append(1)
        raise KeyboardInterrupt

    calls, before = [], (sys.stdout, sys.stderr, sys.gettrace())
    with pytest.raises(KeyboardInterrupt):
        td.course.check("rmse", interrupted)
    assert calls == [1] and (sys.stdout, sys.stderr, sys.gettrace()) == before


def test_stop_in_a_real_kernel_ends_the_loop():
    endless = """
import sys, time, tdlambda as td
steps, screen = [], sys.stdout
def rmse(*_):
    print("started", file=screen, flush=True)
    while True: steps.append(0)
td.course.check("rmse", rmse, seconds=100)
"""
    afterwards = "n = len(steps); time.sleep(0.2); assert len(steps) == n and sys.stdout is screen"
    with run_kernel(cwd=ROOT) as client:

        def press_stop(message):
            if "started" in message["content"].get("text", ""):
                client.parent.interrupt_kernel()

        reply = client.execute_interactive(endless, output_hook=press_stop, stop_on_error=False)
        assert reply["content"]["ename"] == "KeyboardInterrupt"
        assert client.execute_interactive(afterwards, timeout=60)["content"]["status"] == "ok"


def test_overlapping_checks_leave_the_output_open():
    inside, over = threading.Event(), threading.Event()
    second = threading.Thread(
        target=td.course.check, args=("rmse", lambda *_: (inside.set(), over.wait(10)))
    )
    stdout = sys.stdout
    td.course.check("rmse", lambda *_: second.ident or (second.start(), inside.wait(10)))
    over.set()
    second.join()
    assert sys.stdout is stdout and not stdout.closed


@pytest.mark.parametrize(
    ("use", "pointed_out"),
    [
        (lambda: td.MRP([[0.5, 0.5], [1, 0]], [1, 0], 0.5).values, True),
        (lambda: td.lambda_returns([[(0, 1, 0, True)]], [0], gamma=1, lam=1), True),
        (lambda: td.exact.drift(td.problems.random_walk(3), lam=0), True),
        (lambda: list(td.Episodes([[(0, 1, 0, True)]])), False),
        (lambda: td.MRP([[0.5, 0.5], [1, 0]], [1, 0], 0.5).P, False),
        (lambda: td.plot.lam_color(0.5), False),
    ],
)
def test_only_the_packages_learners_and_solvers_are_pointed_out(use, pointed_out):
    feedback = td.course.check("rmse", lambda *given: (use(), by_mask(*given))[1])
    assert feedback.passed and ("a marker" in str(feedback)) == pointed_out


def test_bad_arguments_are_refused():
    with pytest.raises(ValueError, match="name must be one of .*'rmse'.* got 'rms'"):
        td.course.check("rms", len)
    with pytest.raises(TypeError, match="the function itself"):
        td.course.check("rmse", 0.5)


def test_checking_needs_only_numpy_and_no_thread_or_signal():
    script = """
import sys
sys.modules.update(dict.fromkeys(["tdlambda", "scipy"]))
import numpy, _thread, signal
_thread.start_new_thread = signal.signal = None
sys.path.append("tdlambda")
from course import check
def endless(*_):
    while True: pass
assert "Time-out" in str(check("rmse", endless, seconds=0.1))
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=ROOT, timeout=30)


def test_the_books_example_is_what_check_prints():
    page = (ROOT / "book/assignments/index.md").read_text("utf-8")
    feedback = td.course.check("rmse", lambda x, truth, _: np.sqrt(np.mean((x - truth) ** 2)))
    assert f"\n{feedback}\n```" in page


def test_every_pointer_names_a_heading_of_the_book():
    messages = {text for each in EXERCISES.values() for _, text in each["mistakes"].values()}
    pointers = {re.search(r"See “(.*)” in chapter (\d+)", text).groups() for text in messages}
    for title, chapter in sorted(pointers):
        [path] = (ROOT / "book").glob(f"{chapter:0>2}-*.ipynb")
        cells = [c.source for c in nbformat.read(path, 4).cells if c.cell_type == "markdown"]
        assert title in re.findall(r"^#+ (.*)$", "\n".join(cells).replace("’", "'"), re.M)


@pytest.mark.parametrize("cases", ["cases.txt", "eJw", 5])
def test_cases_that_are_not_a_handouts_are_named(cases):
    with pytest.raises(ValueError, match="cases must be the handout's CASES"):
        td.course.check("rmse", len, cases)
