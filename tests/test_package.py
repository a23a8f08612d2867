"""Promises about the package as a whole."""

import ast
import inspect
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tdlambda as td
from tdlambda.learning.td_lambda import ACCUMULATING, Workspace, _drop_traces, step

PACKAGE = Path(td.__file__).parent
# A module may import only from rows below its own.
ROWS = [
    {"plot", "course"},
    {"learning", "exact", "problems", "importers"},
    {"process", "sa"},
    {"features", "step_sizes"},
    {"_checks", "_compiling"},
]


def test_imports_run_one_way():
    row_of = {name: i for i, row in enumerate(ROWS) for name in row}
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        parts = path.relative_to(PACKAGE).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level == len(parts):
                for name in [node.module] if node.module else [a.name for a in node.names]:
                    top = name.split(".")[0]
                    assert top == parts[0] or row_of[top] > row_of[parts[0]], f"{path}: {name}"


def test_the_import_leaves_heavy_libraries_until_they_are_used():
    script = """
import sys, tdlambda as td
heavy = {"matplotlib", "gymnasium", "nbgrader", "pandas", "scipy.sparse", "tqdm"}
assert not heavy & set(sys.modules), heavy & set(sys.modules)
assert td.plot.lam_color(0) and td.course.check
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_no_two_files_share_a_name():
    names = [path.name for path in PACKAGE.rglob("[a-z]*.py")]
    assert len(names) == len(set(names))


def test_only_the_process_reads_its_own_private_members():
    private = {name for name in vars(td.MRP) if re.fullmatch("_[a-zA-Z].*", name)}
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "process" / "mrp.py"}:
        tree = ast.parse(path.read_text(encoding="utf-8"))
        used = {node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
        assert not used & private, path


@pytest.mark.parametrize("form", [list, td.Episodes])
def test_a_call_of_learn_passes_through_five_files(form):
    def call():
        td.learn(data, n_states=1, gamma=1, lam=0.5, alpha=0.1, true_values=[1])

    data, files = form([[(0, 1, None, True)]]), set()
    call()  # to compile
    sys.setprofile(lambda frame, *_: files.add(Path(frame.f_code.co_filename)))
    try:
        call()
    finally:
        sys.setprofile(None)
    assert 0 < len([path for path in files if path.is_relative_to(PACKAGE)]) <= 5


def test_every_signature_fits_on_a_screen():
    for module in (td, td.exact, td.plot, td.problems, td.sa, td.features, td.step_sizes):
        for name in module.__all__:
            if callable(public := getattr(module, name)):
                signature = str(inspect.signature(public))
                assert len(signature) < 800 and "_Supports" not in signature, name


def test_one_step_of_the_algorithm_can_be_called_from_python():
    x, both = np.array([[0.0], [2.0]]), np.arange(2)
    z, alpha = np.array([0.0, 1.0]), np.array([0.5])
    w = Workspace(ACCUMULATING, x, x, z, both, both, alpha, push=np.zeros(1), change=None)
    step(w, (0, 1.0, 1, False), 0.5, 0.5, 2, 1)
    assert x.ravel().tolist() == [1, 2.25]


def test_a_new_kind_of_trace_may_be_negative():
    z, eligible, place = np.array([1e-20, -0.5, 0.25]), np.arange(3), np.arange(3)
    w = Workspace(ACCUMULATING, None, None, z, eligible, place, None, None, None)
    assert _drop_traces(w, None, 3, 1e-18) == 2
    assert z[:2].tolist() == [-0.5, 0.25] and place.tolist() == [-1, 0, 1]
