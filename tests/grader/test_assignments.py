"""The assignments' answers are right for every variant, and their solutions stay private."""

import ast
import json
import re
import shutil
import subprocess
import sys
import zipfile
from types import SimpleNamespace

import nbformat
import numpy as np
import pytest
import yaml
from grader.mock_class import ROOT, SOURCES, assignment
from scipy.optimize import brentq, minimize_scalar
from tdgrade import edited, first_edition, pack
from tdgrade.running import Limits
from tdgrade.scoring import score_function, try_public

import tdlambda as td
from tdlambda.course.calling import call

ASSIGNMENTS = {k: assignment(k) for k in SOURCES}


def variants(k, count=25):
    for seed in range(count):
        numbers = ASSIGNMENTS[k].draw([seed])
        yield *numbers.values(), ASSIGNMENTS[k].answers(numbers)


def test_the_first_assignments_numbers():
    for wear, failure, profit, repair, gamma, tau, payoffs, answers in variants(1):
        P = [[1 - wear, wear, 0], [0, 1 - failure, failure], [1, 0, 0]]
        rewards = [10, profit * (1 - failure), -answers["break_even_cost"]]
        machine = td.MRP(P, rewards, gamma)
        # The same machine, with a state for each further day of the repair.
        slow = np.roll(np.eye(2 + repair), 1, axis=1)
        slow[:2, :3] = P[:2]
        values = td.MRP(slow, rewards + [0] * (repair - 1), gamma).values
        assert values[1] == pytest.approx(0, abs=1e-9)
        rates = np.linalg.eigvals(td.exact.drift(machine, lam=0).A).real
        assert answers["slowest_rate"] == pytest.approx(rates.min())

        def h(x, tau=tau, payoffs=payoffs):
            return np.mean([(tau if y > x else 1 - tau) * (y - x) for y in payoffs])

        root = brentq(h, 0, 30)
        assert answers["expectile"] == pytest.approx([root, h(root + 1e-4) / 1e-4], rel=1e-5)


def test_the_second_assignments_numbers():
    for gamma, lam, horizon, alpha, tolerance, visits, step, *_, answers in variants(2):
        loop = [(0, 0, 0, False)] * 200

        def share(m, gamma=gamma, lam=lam, loop=loop):
            return 1 - td.lambda_returns([loop[: int(m)]], [1], gamma=gamma, lam=lam)[0]

        gap, m = answers["horizon_cost"]
        assert gap == pytest.approx(share(horizon))
        assert share(m - 1) < 0.99 * (1 - gamma) / (1 - gamma * lam) <= share(m)
        episodes = [[(0, 0, 1, False), (1, 1, None, True)]] * 300
        *_, first = td.td_lambda_convergence(episodes, 2, 1, 1, alpha, [1, 1], tolerance)
        assert answers["first_episode"] == first

        def trace(k, gamma=gamma, lam=lam, loop=loop):
            episode = loop[: int(k) - 1] + [(0, 1, None, True)]
            return td.learn([episode], n_states=1, gamma=gamma, lam=lam, alpha=1).values[0]

        largest, k = answers["overshoot"]
        assert largest * trace(visits) == pytest.approx(1)
        assert step * trace(k) <= 1 < step * trace(k + 1)


def test_the_poisson_question_against_sums_over_time():
    for *_, (first, second), prize, answers in variants(2):
        P = np.array([[1 - first, first, 0], [0, 1 - second, second], [1, 0, 0]])
        powers = np.array([np.linalg.matrix_power(P, t) for t in range(200)])
        d = powers[-1][0]
        f = np.array([prize, 0, 0]) - prize * d[0]
        covariances = (powers @ f) @ (d * f)
        psi, sigma2 = (powers @ f).sum(axis=0), 2 * covariances.sum() - covariances[0]
        assert answers["poisson"] == pytest.approx([*psi[:2], sigma2, sigma2 / covariances[0]])
        for alpha in (1, 0.1, 1e-3, 1e-5):  # the floor of 4b, from the rewards' covariances
            lagged = covariances @ (1 - alpha) ** np.arange(200)
            floor = alpha / (2 - alpha) * (2 * lagged - covariances[0])
            gap = abs(floor**0.5 - (alpha * sigma2 / (2 - alpha)) ** 0.5)
            assert gap <= 2 * alpha * abs(psi).max()


def test_the_smallest_step_overshoots_within_the_shortest_episode():
    drawn = [ASSIGNMENTS[2].draw([seed]) for seed in range(200)]
    extreme = {name: min(numbers[name] for numbers in drawn) for name in drawn[0]}
    assert 1 < ASSIGNMENTS[2].answers(extreme)["overshoot"][1] < extreme["VISITS"]


def test_the_third_assignments_numbers_and_the_claims_of_its_model_answers():
    for states, alpha, gamma, move, back, feature, answers in variants(3, 12):
        walk, lams = td.problems.random_walk(states, left=-1), np.linspace(0, 1, 21)
        early, _, late = answers["best_lambda"]
        assert early > late
        for lam, count in zip([0, 0.8], answers["crossover"]):
            curves = td.exact.error_curves(walk, lam=lam, alpha=alpha, episodes=int(count))
            assert list(curves.variance > curves.bias2) == [False] * int(count - 1) + [True]
        start = dict(lam=lams, alpha=alpha, episodes=60, initial=walk.values)
        assert not td.exact.error_curves(walk, **start).mse[:, [4, 19, 59]].argmin(axis=0).any()
        chain = td.MRP([[1 - move, move], [back, 1 - back]], [1, 0], gamma)
        critical = answers["critical_share"]
        slopes = [
            td.exact.drift(chain, lam=0, features=[[1], [feature]], weighting=[w, 1 - w]).A.item()
            for w in (critical, 1 - 1e-9)
        ]
        assert slopes == pytest.approx([0, -answers["least_leak"]], abs=1e-6)
        assert 0.1 < critical < 0.9 and answers["least_leak"] < 2.5  # as its figure assumes


@pytest.mark.parametrize("assignment", ASSIGNMENTS.values())
def test_a_handout_is_a_plain_notebook_whose_stated_points_are_the_real_ones(assignment):
    notebook = assignment.handout()
    nbformat.validate(notebook)
    text = "\n".join(cell.source for cell in notebook.cells)
    points = [question.points for question in assignment.questions]
    assert list(map(int, re.findall(r"\*\*\d\w \((\d+) points\)", text))) == points
    assert sum(points) == 50
    assert [q.label for q in assignment.questions] == re.findall(r"\*\*(\d\w) \(", text)
    assert not re.search(r":::|```\{|\{\w+\}`|\\(E|R|Var|norm|diag|Prob)\b", text)
    defaults = re.findall(r"^(\w+) =", assignment.cells["numbers"].source, re.M)
    assert list(assignment.draw([0])) == defaults


def enumerated_drift(P, R, gamma, d, x, clip):
    pairs = list(np.ndindex(P.shape))
    errors = [max(-clip, min(R[s, t] + gamma * x[t] - x[s], clip)) for s, t in pairs]
    H = np.array([np.eye(len(x))[s] * error for (s, _), error in zip(pairs, errors)])
    p = np.array([d[s] * P[s, t] for s, t in pairs])
    return p @ H, p @ ((H - p @ H) ** 2).sum(axis=1)


def iterated_values(P, R, days, gamma):
    V = np.zeros(len(P))
    for _ in range(150):
        V = (P * (R + gamma**days * V)).sum(axis=1)
    return V


def remembered_errors(episodes, x, gamma, alpha):
    seen = {}
    for s, r, t, done in sum(episodes, []):
        seen.setdefault(s, []).append(-x[s] + (0 if done else gamma * x[t]) + r)
        x[s] += alpha * seen[s][-1] / (1 + sum(a * b < 0 for a, b in zip(seen[s], seen[s][1:])))
    return x


def searched_shift(x, truth, terminal):
    errors = np.array([x[s] - truth[s] for s in range(len(x)) if s not in terminal])
    return minimize_scalar(lambda c: np.mean((errors + c) ** 2)).fun ** 0.5


def summed_errors(episode, x, gamma, share):
    """Returns as sums of TD errors, the k-th after time t having the weight share(t, k)."""
    errors = [r + (0 if done else gamma * x[t]) - x[s] for s, r, t, done in episode]
    for t, (s, *_) in enumerate(episode):
        yield x[s] + sum(share(t, k) * gamma**k * error for k, error in enumerate(errors[t:]))


def stopped(episode, x, gamma, n, trusted):
    def share(t, k):
        return k < n and not any(step[2] in trusted for step in episode[t : t + k])

    return summed_errors(episode, x, gamma, share)


def mixed(episode, x, gamma, weights):
    return summed_errors(
        episode, x, gamma, lambda t, k: (k <= len(weights)) * (1 - sum(weights[:k]))
    )


def looking_back(episodes, x, gamma, lam, alpha, memory):
    for episode in episodes:
        for k, (s, r, t, done) in enumerate(episode):
            error, seen = r - x[s] + (0 if done else gamma * x[t]), []
            for age, (state, *_) in enumerate(episode[k::-1]):
                x[state] += (seen.count(state) < memory) * alpha * error * (gamma * lam) ** age
                seen.append(state)
    return x


def averaged(episodes, x, gamma, lam, alpha, batch):
    options = dict(gamma=gamma, lam=lam, alpha=alpha, n_states=len(x), update="offline")
    for i in range(0, len(episodes), batch):
        group = episodes[i : i + batch]
        x = np.mean([td.learn([e], initial=x, **options).values if e else x for e in group], axis=0)
    return x


def by_regression(means, counts, truth):
    root = np.sqrt(counts)[:, None]
    [average], squares, *_ = np.linalg.lstsq(root, root * means)
    variance = squares / (len(counts) - 1)
    return np.mean((average - truth) ** 2 - variance / sum(counts)), variance.mean()


def by_matrices(episodes, Phi, gamma, lam, alpha, leak, period):
    path, I = [np.zeros(Phi.shape[1])], np.eye(Phi.shape[1])
    for episode in episodes:
        for k, (s, r, t, done) in enumerate(episode):
            z = sum((gamma * lam) ** (k - j) * Phi[episode[j][0]] for j in range(k + 1))
            A = np.outer(z, Phi[s] - (0 if done else gamma * Phi[t])) + leak * I
            anchor = path[-1 - int((len(path) - 1) % period)]
            path.append((I - alpha * A) @ path[-1] + alpha * (r * z + leak * anchor))
    return path[-1]


def exact_drift(P, r, gamma, lam, features, d, leak, rounds):
    drift = td.exact.drift(td.MRP(P, r, gamma), lam=lam, features=features, weighting=d)
    inverse = np.linalg.inv(drift.A + leak * np.eye(len(drift.b)))
    return sum(np.linalg.matrix_power(leak * inverse, k) for k in range(rounds)) @ inverse @ drift.b


OTHER_ROUTES = [
    (1, "timed_values", iterated_values),
    (1, "patient_td0", remembered_errors),
    (1, "shifted_rmse", searched_shift),
    (1, "clipped_drift", enumerated_drift),
    (2, "stopped_returns", stopped),
    (2, "mixed_returns", mixed),
    (2, "recent_td", looking_back),
    (3, "batched_td", averaged),
    (3, "pooled_errors", by_regression),
    (3, "anchored_td", by_matrices),
    (3, "anchored_limit", exact_drift),
]


def mark(answer, name, exercise, hidden):
    """As `grade` scores it, but in this process."""
    session = SimpleNamespace(limits=Limits(), rewound=set())
    session.call = lambda _, *rest: call(answer, *rest)
    return score_function(session, name, exercise, try_public(session, name, exercise), hidden)


@pytest.mark.parametrize(("k", "name", "answer"), OTHER_ROUTES)
def test_a_right_answer_by_another_route_is_right_on_every_input(k, name, answer):
    for secret in (1, 2):
        score = mark(answer, name, ASSIGNMENTS[k].public[name], ASSIGNMENTS[k].hidden(name, secret))
        assert (score.share, score.note) == (1, "")


@pytest.mark.parametrize(("k", "name"), [route[:2] for route in OTHER_ROUTES])
def test_each_wrong_version_is_given_its_own_message(k, name):
    for message, version in ASSIGNMENTS[k].functions[name].mistakes:
        assert td.course.check(name, version, ASSIGNMENTS[k].packed).mistake == message


@pytest.mark.parametrize(
    ("k", "name", "old", "arguments"),
    [(2, "recent_td", "capped_td", 6), (3, "anchored_td", "linear_td", 6),
     (3, "anchored_limit", "fixed_point", 7)],
)  # fmt: skip
def test_the_first_editions_nearest_solution_earns_nothing(k, name, old, arguments):
    """The package of version 0.1.0 held those solutions."""
    with zipfile.ZipFile(ROOT / "tests/grader/format-1.zip") as archive:
        source = nbformat.reads(archive.read(f"{k}/week/source.ipynb").decode(), 4)
    [solution] = (cell.source for cell in source.cells if f"def {old}(" in cell.source)
    exec(solution, namespace := {"np": np})

    def answer(*given):
        return namespace[old](*given[:arguments])

    score = mark(answer, name, ASSIGNMENTS[k].public[name], ASSIGNMENTS[k].hidden(name, 1))
    assert score.share == 0 and "Returned" in score.message


def test_the_packages_stored_cases_are_for_no_graded_function():
    graded = {name for source in ASSIGNMENTS.values() for name in source.functions}
    assert graded.isdisjoint(first_edition.exercises())
    for exercise in first_edition.exercises().values():  # results and messages, and no code
        assert set(exercise) == {"parts", "cases", "mistakes"}
        cases = [case for kind in exercise["cases"].values() for case in kind]
        assert all(set(case) == {"arguments", "right", "wrong"} for case in cases)
        assert not re.search(r"\b(def \w+\(|lambda\b[ \w,]*:|import )", json.dumps(exercise))


SWAPS = {
    ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Add, ast.Div: ast.Mult, ast.Pow: ast.Mult,
    ast.And: ast.Or, ast.Or: ast.And, ast.In: ast.NotIn, ast.Lt: ast.GtE, ast.Eq: ast.NotEq,
}  # fmt: skip
NAMES = {"gamma": "1", "lam": "1", "alpha": "1", "state": "0", "next_state": "state", "done": "0"}


def mutants(source):
    """The source with one operator, constant or name changed, or one update removed."""
    for index in range(len(list(ast.walk(ast.parse(source))))):
        tree = ast.parse(source)
        node = list(ast.walk(tree))[index]
        if type(getattr(node, "op", None)) in SWAPS:
            node.op = SWAPS[type(node.op)]()
        elif isinstance(node, ast.Compare):
            node.ops = [SWAPS[type(node.ops[0])]()]
        elif isinstance(node, ast.Constant) and node.value is not None:
            node.value += 1
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node.id in NAMES:
            node.id = NAMES[node.id]
        else:
            continue
        yield ast.unparse(tree)
        if isinstance(node, ast.AugAssign):
            node.value, node.op = ast.Constant(0), ast.Add()
            yield ast.unparse(tree)


@pytest.mark.parametrize(("k", "name"), [route[:2] for route in OTHER_ROUTES])
def test_a_mutant_that_passes_check_is_right_on_hidden_inputs(k, name):
    source, caught = ASSIGNMENTS[k], 0
    for mutant in mutants(source.cells[name].source):
        exec(mutant, namespace := dict(source.namespace))
        if not td.course.check(name, namespace[name], pack({name: source.public[name]})):
            caught += 1
            continue
        score = mark(namespace[name], name, source.public[name], source.hidden(name, 1))
        assert (score.share, score.note) == (1, ""), mutant
    assert caught


def test_a_public_pass_predicts_the_mark_under_every_secret():
    """The first edition's inputs seldom make the squared bias negative, and none in public."""

    def bias_variance(estimates, true_values, least=-np.inf):
        variance = estimates.var(axis=0, ddof=1).mean()
        bias2 = np.mean((estimates.mean(axis=0) - true_values) ** 2) - variance / len(estimates)
        return max(bias2, least), variance

    def clipped(estimates, true_values):
        return bias_variance(estimates, true_values, 0)

    old = first_edition.function(
        "bias_variance", lambda estimates, true_values: bias_variance(estimates, true_values)
    )
    scores = [mark(clipped, "f", old.public(), old.hidden(secret)) for secret in range(100)]
    assert td.course.check("bias_variance", clipped) and {score.share for score in scores} == {1}
    assert any("hidden input(s) failed" in score.note for score in scores)
    new = edited(ASSIGNMENTS[3].namespace["pooled_errors"], "return bias2", "return max(0, bias2)")
    assert "cut off" in td.course.check("pooled_errors", new, ASSIGNMENTS[3].packed).mistake


def test_feedback_names_the_part_that_lost_marks():
    source, name = ASSIGNMENTS[3], "pooled_errors"
    slip = edited(source.namespace[name], "return bias2", "return 1 + bias2")
    score = mark(slip, name, source.public[name], source.hidden(name, 1))
    assert score.share == 0.5 and "(only for bias2)" in score.message


def test_the_pooled_estimates_are_unbiased():
    rng, counts = np.random.default_rng(0), np.array([1, 2, 5])
    means = rng.normal(0.5, 2 / np.sqrt(counts), (4000, 3))[:, :, None]
    found = np.array([ASSIGNMENTS[3].namespace["pooled_errors"](m, counts, 0) for m in means])
    assert (abs(found.mean(axis=0) - [0.25, 4]) < 4 * found.std(axis=0) / np.sqrt(4000)).all()


def test_hidden_inputs_depend_on_the_secret():
    for source in ASSIGNMENTS.values():
        for name, exercise in source.public.items():
            groups = exercise["cases"], source.hidden(name, 1), source.hidden(name, 2)
            public, first, second = (
                {str(case["arguments"]) for kind in cases.values() for case in kind}
                for cases in groups
            )
            assert len(first - public - second) > 0.85 * len(first)


def test_no_graded_function_is_in_the_book_or_the_package():
    paths = [p for name in ("book", "tdlambda") for p in (ROOT / name).rglob("*")]
    paths = [path for path in paths if path.suffix in (".ipynb", ".py", ".md")]
    text = "".join(path.read_text("utf-8") for path in paths)
    assert sorted(name for _, name, _ in OTHER_ROUTES) == sorted(
        name for source in ASSIGNMENTS.values() for name in source.functions
    )
    for source in ASSIGNMENTS.values():
        for name in source.functions:
            assert source.cells[name].source.partition("\n")[0] not in text
    assert_private(text, map(squeezed, private_lines("automatic", "by-hand")))


ROLES = {"instructor", "automatic", "by-hand"}


def private_lines(*tags):
    """Leaving out how any learner reads a transition."""
    for source in ASSIGNMENTS.values():
        cells = source.notebook.cells
        given = [c.source for c in cells if ROLES.isdisjoint(c.metadata.get("tags", ()))]
        for cell in (c for c in cells if set(tags) & set(c.metadata.get("tags", ()))):
            text = cell.source.split("BEGIN SOLUTION")[-1]
            lines = [line.strip() for line in text.splitlines() if len(line.strip()) > 45]
            yield from (line for line in lines if line not in "".join(given) and "done" not in line)


def squeezed(text):
    """Letters alone, so that highlighting, escaping and JSON hide nothing."""
    return re.sub(r"</?[a-z][^<>]*>|&#?\w+;|[^A-Za-z]", "", text)


PRIVATE = [squeezed(line) for line in [*private_lines(*ROLES), "BEGIN SOLUTION", "Marking guide"]]


def assert_private(text, lines=PRIVATE):
    text = squeezed(text)
    assert not [line for line in lines if len(line) > 11 and line in text]


@pytest.mark.parametrize("k", SOURCES)
def test_handouts_hold_no_solution(k):
    assert_private(json.dumps(ASSIGNMENTS[k].handout()))
    with pytest.raises(AssertionError):
        assert_private(SOURCES[k].read_text("utf-8"))


def copy_of_project(target, *names):
    for name in names:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, target / name, ignore=shutil.ignore_patterns("__pyc*"))
        else:
            shutil.copy(ROOT / name, target)


def test_the_wheel_holds_no_solution(tmp_path):
    copy_of_project(tmp_path, "tdlambda", "instructor", "pyproject.toml", "README.md")
    build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "."]
    subprocess.run(build, cwd=tmp_path, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        names = wheel.namelist()
        assert "tdlambda/course/practice.txt" in names
        assert all(re.fullmatch(r"tdlambda/.*\.(py|typed|txt)|.*dist-info/.*", n) for n in names)
        assert_private("".join(wheel.read(name).decode() for name in names if name.endswith(".py")))


def test_the_site_offers_the_handouts_and_holds_no_solution(tmp_path):
    """The real configuration and pages, without the chapters."""
    copy_of_project(tmp_path, "book", "instructor", "_config.yml", "requirements.txt")
    copy_of_project(tmp_path, "tdlambda", "pyproject.toml", "README.md")  # for its wheel
    assert "instructor" not in (ROOT / "_toc.yml").read_text("utf-8")
    pages = [{"file": f"book/assignments/assignment-{k}"} for k in SOURCES]
    contents = {"format": "jb-book", "root": "book/assignments/index", "chapters": pages}
    (tmp_path / "_toc.yml").write_text(yaml.dump(contents))
    build = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build", "."]
    subprocess.run(build, cwd=tmp_path, check=True)
    site = tmp_path / "_build" / "html"
    for k, source in SOURCES.items():
        [download] = site.rglob(source.name)
        note, *cells = nbformat.read(download, 4).cells
        assert note.metadata == {"tags": ["install"], "editable": False}
        assert cells == ASSIGNMENTS[k].handout().cells
    for path in site.rglob("*"):
        if path.is_file() and not {"_static", "_sphinx_design_static"} & set(path.parts):
            assert_private(path.read_text("utf-8", "ignore"))
    index = (site / "searchindex.js").read_text("utf-8")
    assert "optimist" in index and not re.search("schwarz|induct|instructor/", index)
