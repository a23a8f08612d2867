"""The practice boxes, and the data behind the animations and the explorer."""

import ast
import inspect
import json
import re
import subprocess
from importlib import import_module

import browser_files
import error_grid
import execution
import nbformat
import numpy as np
import practising
import pytest
import recordings
import widgets
from tdgrade import pack

import tdlambda as td

NAMES = practising.names()
CHAPTERS = sorted(execution.BOOK.glob("[01]*.ipynb"))


@pytest.fixture(scope="module", params=NAMES)
def box(request):
    """A name, its solution and its cases."""
    solution = practising.solution(request.param)
    return request.param, solution, pack({request.param: solution.graded.public()})


def test_the_solution_passes_and_the_starter_does_not(box):
    name, solution, cases = box
    assert td.course.check(name, solution, cases)
    defined = {}
    exec(practising.starter(name), defined)
    feedback = td.course.check(name, defined[name], cases)
    assert "not written yet" in feedback.text and feedback.mistake is None


def test_each_wrong_version_is_named(box):
    name, solution, cases = box
    named = [td.course.check(name, wrong, cases).mistake for _, wrong in solution.graded.mistakes]
    assert named == [message for message, _ in solution.graded.mistakes]
    assert len(set(named)) >= 5


def test_nonsense_is_given_no_name(box):
    name, _, cases = box
    for nonsense in (lambda *_: 7, lambda *_: None, lambda *_: 1 / 0):
        feedback = td.course.check(name, nonsense, cases)
        assert not feedback and feedback.mistake is None


def chain(P, r=None, gamma=0.9):
    return td.MRP(P, np.zeros(len(P)) if r is None else r, gamma)


def last_trace(states, n_states, **options):
    episode = [(s, 0, after, False) for s, after in zip(states, [*states[1:], 0])]
    return td.learn([episode], n_states=n_states, history=True, **options).traces[-1]


def by_bellman(P, r, gamma, x, n):
    return by_bellman(P, r, gamma, td.exact.bellman(chain(P, r, gamma), x), n - 1) if n else x


def by_drift(P, gamma, d):
    A = td.exact.drift(chain(P, gamma=gamma), lam=0, weighting=d).A
    return np.diag(A), np.diag(A) - (1 - gamma) * d


def by_recursion(samples, start, g, p):
    episodes = [[(0, sample, None, True)] for sample in samples]
    options = dict(n_states=1, gamma=1, lam=0, initial=start)
    return td.learn(episodes, alpha=lambda n: g / (n + 1) ** p, **options).values[0]


def by_enumeration(P, r, gamma, x):
    def worth(u):
        return td.exact.bellman(chain(P[:, u], r[:, u], gamma), x)

    return [max(range(r.shape[1]), key=lambda u: worth(u)[s]) for s in range(len(x))]


def by_learning(trace):
    return lambda episodes, initial, gamma, lam, alpha: (
        td.learn(
            episodes,
            n_states=len(initial),
            initial=initial,
            gamma=gamma,
            lam=lam,
            alpha=alpha,
            trace=trace,
        ).values
    )


# The package wherever it has the quantity, and otherwise the definition.
OTHER_ROUTES = {
    "backward_returns": lambda episode, x, gamma, lam: td.lambda_returns(
        [episode], x, gamma=gamma, lam=lam
    ),
    "counted_td": lambda episode, n_states, gamma, lam: (
        td.learn(
            [episode],
            n_states=n_states,
            gamma=gamma,
            lam=lam,
            alpha=td.step_sizes.per_state(td.step_sizes.polynomial(1)),
        ).values
    ),
    "discounted_returns": lambda rewards, gamma: td.lambda_returns(
        [[(0, R, 0, t == len(rewards)) for t, R in enumerate(rewards, 1)]], [0], gamma=gamma, lam=1
    ),
    "euler_path": lambda A, b, x, alpha, n: td.sa.simulate(
        lambda y: b - y @ A.T, x, alpha=alpha, steps=n
    ).iterates[0],
    "final_traces": lambda states, n_states, gamma, lam, alpha: [
        last_trace(states, n_states, gamma=gamma, lam=lam, alpha=alpha, trace=trace)
        for trace in ("accumulating", "replacing", "true_online")
    ],
    "gershgorin_discs": by_drift,
    "greedy_policy": by_enumeration,
    "nearest_estimate": lambda V, Phi, d: (
        td.exact.projection(chain(np.tile(d, (len(d), 1))), Phi) @ V
    ),
    "repeated_guess": by_bellman,
    "return_variance": lambda P, r, gamma: (
        td.exact.return_moments(chain(P, r, gamma), 0, lam=1).variance
    ),
    "running_estimate": by_recursion,
    "tail_averages": lambda iterates, m: [
        iterates[m : n + 1].mean(axis=0) for n in range(m, len(iterates))
    ],
    "td_lambda_convergence": td.td_lambda_convergence,
    "td_zero": lambda episodes, initial, gamma, alpha: by_learning("accumulating")(
        episodes, initial, gamma, 0, alpha
    ),
    "true_online_td": by_learning("true_online"),
}


def test_the_package_gives_the_same_answers(box):
    name, _, cases = box
    feedback = td.course.check(name, OTHER_ROUTES[name], cases, seconds=300)
    assert feedback, feedback.text


@pytest.mark.parametrize("name", ["td_lambda_convergence", "true_online_td"])
def test_a_solution_passes_the_check_that_the_assignments_use(name):
    assert td.course.check(name, practising.solution(name))


def test_practice_gives_away_no_graded_answer():
    sources = "".join(inspect.getsource(practising.module(name)) for name in NAMES)
    questions = [
        cell.source
        for path in execution.BOOK.parent.glob("instructor/assignment-*.ipynb")
        for cell in nbformat.read(path, 4).cells
        if cell.source.startswith("### QUESTION")
    ]
    assert len(questions) > 20
    for question in questions:
        assert not re.search(rf"\b{question.split()[2]}\b", sources)
        lines = [line.strip() for line in question.splitlines() if "in episode:" not in line]
        assert [line for line in lines if len(line) > 35 and line in sources] == []


def test_each_box_is_in_one_chapter_and_takes_none_of_its_names():
    placed = []
    for path in CHAPTERS:
        notebook = nbformat.read(path, 4)
        text = "\n".join(cell.source for cell in notebook.cells)
        code = ast.parse("\n".join(cell.source for cell in execution.code_cells(notebook)))
        used = {node.id for node in ast.walk(code) if isinstance(node, ast.Name)}
        boxes = re.findall(r"\{practice\} (\w+)", text)
        assert boxes and used.isdisjoint(boxes), path.name
        placed += boxes
    assert sorted(placed) == NAMES


@pytest.fixture
def in_page(monkeypatch):
    monkeypatch.syspath_prepend(browser_files.SOURCES)
    return import_module("in_page")


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("def td_zero(:", "SyntaxError"),
        ("x = 1\nx / 0", "Line 2, in <module>\n    x / 0"),
        ("import scipy_or_the_like", "NumPy and the standard library"),
        ("raise SystemExit", "SystemExit"),
        ("td_zero = 3", "must define a function named td_zero"),
        ("", "must define a function named td_zero"),
        ("def td_zero(*_):\n    return λ", "line 2: return λ"),
    ],
)
def test_the_page_explains_code_that_does_not_run(in_page, code, said):
    reply = in_page.attempt(code, "td_zero", practising.cases("td_zero"))
    assert not reply["passed"] and said in reply["text"] and "in_page" not in reply["text"]


def test_the_page_keeps_only_the_start_of_a_printout(in_page):
    reply = in_page.attempt("for i in range(10**5): print(i)", "td_zero", "")
    assert reply["printed"].startswith("0\n1\n") and reply["printed"].endswith("… and more")
    assert len(reply["printed"]) < 5000


def test_the_page_tells_the_functions_printout_from_the_rest(in_page):
    code = "print('outside')\ndef td_zero(*_): print('inside')"
    reply = in_page.attempt(code, "td_zero", practising.cases("td_zero"))
    assert reply["printed"] == "outside" and reply["text"].endswith("it printed:\ninside")


def test_a_right_td_lambda_follows_the_exact_curve(in_page):
    study, name = recordings.classic_study(), practising.CLASSIC
    code = f"import numpy as np\n{inspect.getsource(practising.solution(name))}"
    squares = np.square(in_page.learning_curves(code, name, study["runs"], study["setting"]))
    errors = squares.std(axis=0, ddof=1) / np.sqrt(len(squares))
    assert (abs(squares.mean(axis=0) - study["exact"]) < 4 * errors).all()


@pytest.mark.parametrize("recording", [recordings.walk, recordings.grid])
def test_a_frame_holds_the_trace_and_error_that_led_to_it(recording):
    data = recording()
    for (run,) in data["runs"]:
        x, z, delta = np.array(run["x"]), np.array(run["z"]), np.array(run["delta"][1:])
        rounding = 0.0011 + 0.0005 * (abs(delta[:, None]) + z[1:])
        assert (abs(np.diff(x, axis=0) - 0.1 * delta[:, None] * z[1:]) <= rounding).all()
        assert (z[1:][range(len(delta)), data["states"]] >= 1).all()
        errors = np.delete(x[1:] - data["truth"], data["terminal"], axis=1)
        assert run["rmse"][1:] == pytest.approx(np.sqrt((errors**2).mean(axis=1)), abs=0.002)


def test_the_explorers_tables_agree_with_the_other_way_of_finding_them():
    mrp, lam, alpha, budget = td.problems.random_walk(5), 0.7, 0.2, 10
    cell = (
        error_grid.BUDGETS.index(budget),
        error_grid.LAMS.index(lam),
        error_grid.ALPHAS.index(alpha),
    )
    setting = dict(lam=lam, alpha=alpha, episodes=budget)
    online, offline = error_grid.online(mrp), error_grid.offline(mrp)
    exact = td.exact.error_curves(mrp, **setting, update="online")
    runs = td.sweep(mrp, **setting, update="offline", runs=4000, rng=1).bias_variance()
    for part in ("bias2", "variance", "mse"):
        assert (
            abs(online[part][cell] - getattr(exact, part)[-1]) < 4 * online[f"{part}_error"][cell]
        )
        assert abs(offline[part][cell] - getattr(runs, part)) < 4 * getattr(runs, f"{part}_error")
    for table in (online, offline):
        assert table["diverged"][-1, -1, -1] and not table["diverged"][cell]
        json.dumps(error_grid.as_lists(table), allow_nan=False)


def test_a_result_is_kept_until_its_source_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(widgets, "KEPT", tmp_path)
    (source := tmp_path / "source.py").write_text("old")
    assert widgets.kept("it", [source], None) is None
    assert widgets.kept("it", [source], lambda: 1) == widgets.kept("it", [source], lambda: 2) == 1
    source.write_text("new")
    assert widgets.kept("it", [source], None) is None
    assert widgets.kept("it", [source], lambda: 2) == 2


def test_the_lock_pins_every_package_by_its_hash_and_names_no_host():
    lock = json.loads((browser_files.SOURCES / "package-lock.json").read_text("utf-8"))
    wanted = json.loads((browser_files.SOURCES / "package.json").read_text("utf-8"))
    assert lock["packages"].pop("")["dependencies"] == wanted["dependencies"]
    for package in lock["packages"].values():
        assert package["integrity"].startswith("sha512-") and "resolved" not in package


def test_a_wheel_with_another_hash_is_refused(tmp_path, monkeypatch):
    version = re.search(r"numpy==(\S+)", (browser_files.SOURCES / "numpy.txt").read_text())[1]
    (tmp_path / f"numpy-{version}-cp314-cp314-pyemscripten_2026_0_wasm32.whl").write_text("other")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    monkeypatch.setattr(browser_files, "KEPT", tmp_path / "kept")
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        browser_files.fetch(npm="true")
    assert "DO NOT MATCH THE HASHES" in refusal.value.stderr
