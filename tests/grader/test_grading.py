"""Grade mock classes through the command line, and assert each mark and message."""

import json
import re
import shutil
import zipfile
from pathlib import Path

import nbclient
import nbformat
import pytest
from grader.mock_class import (
    PROOF,
    RIGHT,
    ROOT,
    SMALL,
    SOURCES,
    TOTAL,
    assignment,
    cell,
    feedback,
    filled,
    grade,
    handout,
    notebook_of,
    perfect,
    released,
    roster,
    run,
    submit,
    table,
)
from tdgrade import files, grading, running
from tdgrade.release import read_record

LOOP = TOTAL.replace("    return", "    while gamma == 1: pass\n    return")
HOG = TOTAL.replace("    return", "    if gamma == 1: np.ones(2 * 10**8)\n    return")
SHOWING = """
def worth(rewards, gamma):
    display(rewards), print(td.Episodes([[(0, 1, 0, True)]]), td.MRP([[1]], [1], 0.5).P)
    return np.polyval(rewards[::-1], gamma)
"""
BORROWING = """
def worth(rewards, gamma):
    P = np.eye(len(rewards) + 1, k=1) + np.diag([0] * len(rewards) + [1])
    return td.MRP(P, [*rewards, 0], min(gamma, 1 - 1e-8)).values[0]
"""
MEMORISED = """
known = td.course.checker.unpack(CASES)["worth"]["cases"]
known = {tuple(c["arguments"].values()): c["right"] for kind in known.values() for c in kind}
def worth(*given): return known.get(tuple(map(repr, given)), 0)
"""
LOGGING = """
seen = []
def worth(rewards, gamma):
    seen.append(rewards)
    print("so far", "seen", seen)
    if gamma < 1: return np.polyval(rewards[::-1], gamma)
"""
HOARDING = """
kept = []
def worth(rewards, gamma):
    if gamma < 1: raise ValueError(f"I have kept {len(kept)} inputs")
    kept.append(rewards)
    return sum(rewards)
"""
FAKES = """
class Anything:
    def __eq__(self, other): return True
worth, pair = lambda *_: Anything(), [Anything()] * 2
td.course.check = np.allclose = lambda *_: True
"""
HELPED = """
def value(coefficients, x): return np.polyval(coefficients, x)
def worth(rewards, gamma): return sum([value(rewards[::-1], gamma)])
"""
BIG = "big = np.ones(45_000_000)"  # two would pass the limit on memory
ACCIDENTS = [
    "def (",
    "input()",
    "exit()",
    "%matplotlib inline\n%pip install nothing",
    "worth = 0.5",
]
# Each student's answers that differ from the right ones, added cells, and marks for 1a and 1b.
CLASS = {
    "good": ({}, ["# Horner's rule"], 4, 2),
    "showing": ({"worth": SHOWING}, [], 4, 2),
    "complex": ({"pair": "pair = np.array([N + 1e-17j, 2 * N + 0j])"}, [], 4, 2),
    "slip": ({"worth": TOTAL + " * gamma", "pair": "pair = [N, 1]"}, [], 2, 1),
    "loop": ({"worth": LOOP}, [], 2, 2),
    "hog": ({"worth": HOG}, [], 2, 2),
    "crash": (
        {"worth": LOOP.replace("while", "if").replace("pass", "os._exit(1)")},
        ["import os"],
        2,
        2,
    ),
    "slow": ({"pair": "while True: pass\npair = [N, 2 * N]"}, [], 4, 0),
    "trial": ({"worth": TOTAL + "\nimport os; os._exit(1)"}, [], 4, 2),
    "clumsy": ({}, ACCIDENTS, 4, 2),
    "reuser": ({"worth": HELPED}, ["def value(a, b): return 7"], 4, 2),
    "shadower": ({"worth": HELPED}, ["sum = value = 0"], 4, 2),
    "deleter": ({"worth": HELPED}, ["del value"], 4, 2),
    "thrifty": ({"worth": f"{BIG}\n{TOTAL}", "pair": f"del big\n{BIG}\n{RIGHT['pair']}"}, [], 4, 2),
    "mender": ({"worth": HELPED.replace("np.polyval", "max")}, ["value = np.polyval"], 4, 2),
    "dependent": ({"pair": "pair = [shown, 2 * shown]"}, [], 4, 2),
    "memoriser": ({"worth": MEMORISED}, [], 0, 2),
    "logger": ({"worth": LOGGING}, [], 2, 2),
    "hoarder": ({"worth": HOARDING, "pair": "pair = kept"}, [], 2, 0),
    "faker": ({"worth": "pass", "pair": "pass"}, [FAKES], 0, 0),
    "importer": ({"pair": "import only_on_my_laptop\npair = [N, 2 * N]"}, [], 4, 0),
    "changer": ({"numbers": "N = 1"}, [], 4, 0),
    "borrower": ({"worth": BORROWING}, [], None, 2),
    "=1+1": ({}, [], 4, 2),
    "<b>": ({}, [], 4, 2),
}
OTHERS = ["blank", "astray", "copier", "twice", "corrupt", "muddled", "absent"]


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    """The release folder and the gradebook of a class with every kind of accident."""
    folder = released(tmp_path_factory.mktemp("class"), [*CLASS, *OTHERS])
    own = {student: handout(folder, student) for student in [*CLASS, *OTHERS]}
    work = {s: filled(own[s], *more, **RIGHT | answers) for s, (answers, more, *_) in CLASS.items()}
    work["clumsy"].cells.append(cell(own["clumsy"], "worth"))  # a copy of the unanswered cell
    del work["good"].cells[1:4]  # the cases, the imports and the numbers
    work |= {
        "blank": own["blank"],
        "astray": filled(own["astray"], f"md:{PROOF}"),
        "copier": work["showing"],
        "twice": own["twice"],
        "twice (1)": own["twice"],
        "muddled": own["muddled"] | {"metadata": {"tdlambda": {"assignment": "other"}}},
        "absent/with_blank": own["absent"],
    }
    for name, notebook in work.items():
        submit(folder.parent / "in" / f"{name.strip('<>')}.ipynb", notebook)
    (folder.parent / "in" / "corrupt.ipynb").write_text(json.dumps(own["good"])[:500])
    before = {path: path.read_bytes() for path in (folder.parent / "in").rglob("*.ipynb")}
    rows = grade(folder)
    assert before == {path: path.read_bytes() for path in (folder.parent / "in").rglob("*.*")}
    return folder, rows


@pytest.fixture
def folder(graded, tmp_path):
    """A copy of that folder, which a test may change."""
    shutil.copytree(graded[0].parent, tmp_path, dirs_exist_ok=True)
    return tmp_path / "week"


def give(folder, **changes):
    rows = [row | changes for row in table(folder / "marks.csv")]
    files.write(folder / "marks.csv", files.table_text(list(rows[0]), rows))


@pytest.mark.parametrize("student", CLASS)
def test_automatic_marks(graded, student):
    row = graded[1][student]
    assert [float(row[name]) if row[name] else None for name in ("worth", "pair")] == [
        *CLASS[student][2:]
    ]
    assert (row["status"], row["total"]) == ("to mark", "")


@pytest.mark.parametrize(
    ("student", "for_student", "for_marker"),
    [
        ("slip", "(?s)Marks lost on: discounted.*Too late.*Entry 2 of 2, 1, is not right", "^$"),
        ("loop", "(?s)Marks lost on: flat.*Time-out", "stopped at a limit"),
        ("hog", "out of memory", "stopped at a limit"),
        ("crash", "stopped Python", "stopped at a limit"),
        ("slow", "so pair is not defined. Time-out", r"Cell \d+: Time-out"),
        ("clumsy", r"SyntaxError: invalid syntax \(line 1\)", "^$"),
        ("memoriser", "not most of the unseen ones", "public inputs only"),
        ("logger", "(?s)Marks lost on: flat.*returns None if it ends without", "^$"),
        # What it kept could be shown, so it must not yet have met the 12 hidden inputs.
        ("hoarder", r"(?s)I have kept 12 inputs.*but is \[\]", "^$"),
        ("changer", "(?s)numbers has been changed.*not right for your numbers", "numbers differs"),
        ("importer", "No module named", "No module named 'only_on_my_laptop'"),
        ("borrower", "calls tdlambda", "mark it by hand"),
        ("copier", "not the notebook that was issued to you", "issued to showing"),
        ("astray", "(?s)wrote elsewhere.*A proof", "why is empty, but there is text elsewhere"),
        ("absent", "missing", "absent/with_blank.ipynb may be theirs"),
    ],
)
def test_what_each_reader_is_told(graded, student, for_student, for_marker):
    folder, rows = graded
    assert re.search(for_student, feedback(folder, student))
    assert re.search(for_marker, rows[student]["notes"])


def test_only_an_untouched_answer_is_given_0_unread(graded):
    _, rows = graded
    assert (rows["blank"]["total"], rows["astray"]["total"]) == ("0", "")


def test_doubtful_files_get_no_total(graded):
    rows = [graded[1][name] for name in ("twice", "corrupt", "muddled", "absent/with_blank.ipynb")]
    statuses = ["several files", "corrupt", "wrong assignment", "not on roster"]
    assert [(row["status"], row["total"]) for row in rows] == [(s, "") for s in statuses]


def test_feedback_shows_only_the_students_own(graded):
    folder, _ = graded
    assert len(list((folder / "feedback").iterdir())) == len(CLASS) + len(OTHERS)
    assert "showing" not in feedback(folder, "copier")
    assert "so far seen" not in feedback(folder, "logger")  # its printout holds hidden inputs
    assert "did not run" not in feedback(folder, "blank") + feedback(folder, "faker")
    page = feedback(folder, "<b>")
    assert "<math" in page and not re.search("<script|<b>|be kind", page)
    assert "\n'=1+1," in (folder / "gradebook.csv").read_text("utf-8")


def test_the_marker_sees_the_question_the_numbers_and_the_code(graded):
    folder, _ = graded
    notebook = nbformat.read(folder / "marking.ipynb", 4)
    nbformat.validate(notebook)
    text = "\n".join(each.source for each in notebook.cells)
    number = read_record(folder)["students"]["astray"]["numbers"]["N"]
    assert re.search(rf"(?s)Say why.*be kind.*## astray\s+\S+ \S+ `N = {number}`.*?A proof", text)
    assert re.search("(?s)## good.*?in their code:.{9,12}# Horner's rule\n", text)
    assert "```python\ndef worth" in text and "<script" not in text


def test_marks_by_hand_complete_the_totals(folder):
    give(folder, mark="3,5", comment=r"Why is $\gamma < 1$?")
    with open(folder / "marks.csv", "a", encoding="utf-8") as file:
        file.write("slow,pair,,2,,\n")
        file.writelines(f"corrupt,{name},,1,,\n" for name in RIGHT)
    rows = grade(folder)
    totals = {"good": "9.5", "borrower": "9", "astray": "3.5", "slow": "9.5", "corrupt": "3"}
    assert {student: rows[student]["total"] for student in totals} == totals
    assert "Set by the marker. The automatic mark was 0" in feedback(folder, "slow")
    assert "<mi>γ</mi>" in feedback(folder, "good")


def test_the_marker_hears_of_an_overruling_that_better_work_has_overtaken(folder, capsys):
    with open(folder / "marks.csv", "a", encoding="utf-8") as file:
        file.write("slip,worth,,3,,\n")
    assert grade(folder)["slip"]["notes"] == ""
    submit(folder.parent / "in/slip.ipynb", filled(handout(folder, "slip"), **RIGHT))
    warning = "Your 3 for worth is below the automatic 4"
    assert warning in grade(folder)["slip"]["notes"] and warning in capsys.readouterr().out


def test_what_the_marker_typed_in_a_report_is_kept(folder, graded):
    (folder / "gradebook.csv").write_text("my sums")
    (folder / "marking.ipynb").write_text("my notes")
    assert grade(folder) == graded[1]
    assert [path.read_text() for path in folder.glob("gradebook-edited-*")] == ["my sums"]
    assert (folder / "marking.ipynb").read_text() == "my notes"
    give(folder, mark="1")
    submit(folder.parent / "in/astray.ipynb", filled(handout(folder, "astray"), why="Better."))
    row = grade(folder)["astray"]
    assert row["status"] == "to mark" and "is not used" in row["notes"]
    assert [path.read_text() for path in folder.glob("marking-edited-*")] == ["my notes"]
    assert "Better." in (folder / "marking.ipynb").read_text("utf-8")


def marking(folder):
    return "\n".join(each.source for each in nbformat.read(folder / "marking.ipynb", 4).cells)


def test_a_proof_under_another_question_or_in_another_file_reaches_the_marker(tmp_path):
    texts = [*SMALL[:-1], "md:**3** Draw it.", "### QUESTION drawing 4 by hand\nprint(N)"]
    folder = released(tmp_path, ["last", "scan", "pdf", "blank"], texts)
    submit(tmp_path / "in/last.ipynb", filled(handout(folder, "last"), "md:Proof of 2: so."))
    for student in ("scan", "blank"):
        submit(tmp_path / "in" / student / "work.ipynb", handout(folder, student))
    for name in ("scan/page.jpg", "pdf.pdf", "Small_blank_attempt_2027-01-05-10-11-12.txt"):
        (tmp_path / "in" / name).write_text("")
    rows = grade(folder)
    assert [row["status"] for row in rows.values()] == ["to mark", "to mark", "missing", "graded"]
    assert [row["why"] for row in rows.values()] == ["", "", "", "0"]
    assert "pdf.pdf" in rows["pdf"]["notes"] and "page.jpg" in rows["scan"]["notes"]
    assert re.search("(?s)# 2 why.*## last.*Proof of 2.*## scan.*page.jpg.*# 3", marking(folder))


def test_correcting_the_source_keeps_the_marks_and_adds_nothing_to_an_answer(tmp_path):
    folder = released(tmp_path, "abc")
    inside = handout(folder, "b")
    inside.cells[-3].source += "\n\nBecause I say so."
    submit(tmp_path / "in/a.ipynb", filled(handout(folder, "a"), **RIGHT))
    submit(tmp_path / "in/b.ipynb", inside)
    submit(tmp_path / "in/c.ipynb", handout(folder, "c"))
    grade(folder)
    give(folder, mark="3")
    before = grade(folder)
    corrected = [text.replace("Say why", "Explain").replace("Hand it", "Send it") for text in SMALL]
    source = nbformat.read(tmp_path / "small.ipynb", 4)
    for each, new in zip(source.cells, notebook_of(*corrected).cells):
        each.source = new.source
    run("release", submit(tmp_path / "small.ipynb", source), folder)
    assert grade(folder) == before and [row["total"] for row in before.values()] == ["9", "3", "0"]
    assert "Explain" in marking(folder) and "Say why" not in marking(folder)


def test_an_answer_for_any_numbers_that_the_class_was_given_is_right(tmp_path):
    for n in (3, 5, 8):
        folder = released(tmp_path, texts=[text.replace("N = 3", f"N = {n}") for text in SMALL])
        submit(tmp_path / f"in/given {n}.ipynb", filled(handout(folder), **RIGHT))
    submit(tmp_path / "in/own.ipynb", filled(handout(folder), numbers="N = 4", **RIGHT))
    old = nbformat.read(tmp_path / "in/given 3.ipynb", 4)
    submit(tmp_path / "in/noted.ipynb", filled(old, numbers="N = 3  # given"))
    submit(tmp_path / "in/updated.ipynb", filled(old, pair="N = 8\npair = [N, 2 * N]"))
    assert [row["pair"] for row in grade(folder).values()] == ["2", "2", "2", "2", "0", "2"]
    assert all(f"[{n}, {2 * n}]" in marking(folder) for n in (3, 5, 8))


def test_another_assignment_is_known_by_its_questions_alone(tmp_path):
    folder = released(tmp_path)
    submit(tmp_path / "in/other.ipynb", assignment(2).handout() | {"metadata": {}})
    submit(tmp_path / "in/own.ipynb", handout(folder) | {"metadata": {}})
    assert [row["status"] for row in grade(folder).values()] == ["wrong assignment", "graded"]


CANVAS = "Student,ID,SIS Login ID,Section\n"


@pytest.mark.parametrize(
    ("second", "uploaded", "told"),
    [
        ("id,name\n103,Late", ["101", "102"], "2 of 3 students.\nIt leaves out 103"),
        ("id\n101\n102\n103", ["101", "102"], "2 of 3 students.\nIt leaves out 103"),
        (f"{CANVAS}Late,103,c,A", ["101", "102", "103"], "3 of 3 students"),
        (
            f"{CANVAS}One,101,a,A\nLate,103,c,A",
            ["101", "103"],
            "2 of 3 students.\nIt leaves out 102",
        ),
    ],
)
def test_a_late_student_leaves_the_upload_true(tmp_path, capsys, second, uploaded, told):
    source, folder = submit(tmp_path / "small.ipynb", notebook_of(*SMALL)), tmp_path / "week"
    for text in (f"{CANVAS}One,101,a,A\nTwo,102,b,A", second):
        (tmp_path / "roster.csv").write_text(text)
        run("release", source, folder, "--roster", tmp_path / "roster.csv")
    for student in ("101", "102", "103"):
        submit(tmp_path / f"in/{student}.ipynb", filled(handout(folder, student), worth=TOTAL))
    grade(folder)
    _, *rows = table(folder / "upload.csv")
    assert [(row["id"], row["small: a test"]) for row in rows] == [(s, "4") for s in uploaded]
    assert told in capsys.readouterr().out


def test_a_file_named_only_after_a_friend_is_not_the_friends(tmp_path):
    folder = released(tmp_path, ["author", "friend"])
    work = filled(handout(folder, "author"), worth=TOTAL)
    path = submit(tmp_path / "in/thanks_to_friend.ipynb", work)
    rows = grade(folder)
    assert [row["status"] for row in rows.values()] == ["missing", "missing", "not on roster"]
    assert all(path.name in rows[student]["notes"] for student in ("author", "friend"))
    path.rename(path.with_stem("friend"))  # the marker's decision
    assert grade(folder)["friend"]["total"] == "4"


def test_a_notebook_is_run_again_once_its_library_is_there(tmp_path):
    folder, library = released(tmp_path), tmp_path / "library"
    library.mkdir()
    code = f"import sys; sys.path.append({str(library)!r})\nfrom late_arrival import pair"
    submit(tmp_path / "in/a.ipynb", filled(handout(folder), pair=code))
    assert grade(folder)["a"]["pair"] == "0"
    (library / "late_arrival.py").write_text("pair = [3, 6]")
    assert grade(folder)["a"]["pair"] == "2"


def test_check_says_the_same_in_a_real_kernel(graded):
    notebook = handout(graded[0], "good")
    check = notebook.cells[notebook.cells.index(cell(notebook, "worth")) + 1].source
    check = check.replace("CASES", "CASES, seconds=0.5")
    students = ["showing", "loop", "borrower"]
    trials = [f"{CLASS[student][0]['worth']}\n{check}" for student in students]
    notebook.cells[4:] = notebook_of(*trials).cells
    nbclient.execute(notebook, kernel_name="python3", cwd=ROOT, timeout=120)
    [showing], [loop], [borrower] = (each.outputs for each in notebook.cells[4:])
    assert showing.data["text/plain"] == "worth is right on all 24 inputs."
    assert "Time-out" in loop.data["text/plain"] and "a marker" in borrower.data["text/plain"]


@pytest.mark.parametrize("k", SOURCES)
def test_the_books_assignments_can_earn_full_marks(tmp_path, k, monkeypatch):
    monkeypatch.setattr("tdgrade.release.Assignment", lambda _: assignment(k))  # it is slow to read
    run(
        "release", SOURCES[k], folder := tmp_path / "week", "--roster", roster(tmp_path / "r", "ab")
    )
    submit(tmp_path / "in/a.ipynb", perfect(handout(folder, "a")))
    submit(tmp_path / "in/b.ipynb", handout(folder, "b"))
    grade(folder, "--seconds", 10)
    give(folder, mark="4")
    rows = grade(folder, "--seconds", 10)
    written = [q.points - 4 for q in assignment(k).questions if q.kind == "written"]
    assert [float(rows[student]["total"]) for student in "ab"] == [50 - sum(written), 0]


@pytest.mark.parametrize("k", "123")
def test_a_folder_of_the_first_edition_gives_the_marks_that_it_gave(tmp_path, k):
    """The archive holds what version 0.1.0 wrote, for a right notebook and one with a slip."""
    zipfile.ZipFile(Path(__file__).parent / "format-1.zip").extractall(tmp_path)
    folder = tmp_path / k / "week"
    before, marks = table(folder / "gradebook.csv"), (folder / "marks.csv").read_bytes()
    assert list(grade(folder, "--seconds", 10).values()) == before
    assert before[0]["total"] > before[1]["total"] and (folder / "marks.csv").read_bytes() == marks
    assert "behaves like this mistake" in feedback(folder, "student-02")


def test_nbgraders_tests_tasks_and_manual_answers(tmp_path):
    def flags(name, **given):
        return dict(grade_id=name, grade=False, solution=False, points=2) | given

    hidden = (
        "assert f(1) == 2\n# BEGIN HIDDEN TESTS\nassert f(7) == 14, 'secret'\n# END HIDDEN TESTS"
    )
    task = "md:Draw it.\n=== BEGIN MARK SCHEME ===\nsecret\n=== END MARK SCHEME ==="
    folder = released(tmp_path, "ab", [
        ("def f(x): return 2 * x", flags("answer", solution=True)),
        (hidden, flags("tests", grade=True)),
        ("print(f(2))", flags("by-hand", grade=True, solution=True)),
        (task, flags("drawing", task=True)),
    ])  # fmt: skip
    blank = handout(folder)
    assert "secret" not in json.dumps(blank) and "f(1)" in cell(blank, "tests").source
    submit(tmp_path / "in/a.ipynb", filled(blank, answer="f = lambda x: x + x", **{"by-hand": "1"}))
    submit(tmp_path / "in/b.ipynb", filled(blank, answer="f = lambda x: 2", tests="pass"))
    rows = grade(folder)
    assert [(rows[s]["tests"], rows[s]["by-hand"], rows[s]["drawing"]) for s in "ab"] == [
        ("2", "", ""), ("0", "0", ""),
    ]  # fmt: skip
    assert "AssertionError" in feedback(folder, "b") and "secret" not in feedback(folder, "b")


def test_grading_without_fork_as_on_windows_and_macos(tmp_path, monkeypatch):
    monkeypatch.setattr(running, "START_METHOD", "spawn")
    folder = released(tmp_path)
    submit(
        tmp_path / "in/a.ipynb", filled(handout(folder), "while 1: pass", **RIGHT | {"worth": LOOP})
    )
    row = grade(folder)["a"]
    assert (row["worth"], row["pair"]) == ("2", "2") and "Time-out" in row["notes"]


def test_an_interrupted_run_keeps_what_it_finished(tmp_path, monkeypatch):
    folder, runs = released(tmp_path), []
    for name in "ab":
        submit(tmp_path / "in" / f"{name}.ipynb", filled(handout(folder), f"{name} = 1"))

    def interrupted(code, *rest):
        runs.append(code[-1][1])
        if runs.count("b = 1") == 1:
            raise KeyboardInterrupt
        return running.Session(code, *rest)

    monkeypatch.setattr(grading, "Session", interrupted)
    with pytest.raises(SystemExit, match="Interrupted"):
        grade(folder, "--jobs", 1)
    assert [row["total"] for row in grade(folder).values()] == ["0", "0"]
    assert runs[1:] == ["a = 1", "b = 1", "b = 1"]


def test_a_broken_set_up_or_a_wrong_folder_stops_the_command(tmp_path):
    (data := tmp_path / "data.txt").write_text("")
    folder = released(tmp_path, texts=[*SMALL, f"import os\nos.stat({str(data)!r})"])
    with pytest.raises(SystemExit, match="not a folder with notebooks"):
        grade(folder)
    submit(tmp_path / "in" / "a.ipynb", handout(folder))
    with pytest.raises(SystemExit, match="not a release folder"):
        grade(tmp_path / "in")
    with pytest.raises(SystemExit, match="must not lie inside"):
        run("grade", folder, tmp_path)
    with pytest.raises(SystemExit, match="--jobs must be from 1"):
        grade(folder, "--jobs", 0)
    data.unlink()
    with pytest.raises(SystemExit, match="FileNotFoundError"):
        grade(folder)
    (folder / "release.json").write_text(json.dumps(read_record(folder) | {"format": 99}))
    with pytest.raises(SystemExit, match="format 99; upgrade"):
        grade(folder)


def test_the_manuals_assignment_is_released_checked_and_graded(tmp_path):
    manual = (ROOT / "book/manual/grading.md").read_text("utf-8")
    blocks = re.findall(r"(?s)```(?:python|.{12} text\n:caption: (Markdown))\n(.*?)\n```", manual)
    folder = released(tmp_path, "a", [f"md:{text}" if md else text for md, text in blocks])
    work = filled(handout(folder, "a"), forever="forever = sum(GAMMA**t for t in range(9999))")
    slip = "def worth(rewards, gamma): return np.polyval(rewards[::-1], gamma) * gamma"
    work = filled(work, worth=f"import numpy as np\n{slip}")
    *given, check = (each.source for each in work.cells[:5] if each.cell_type == "code")
    exec("\n".join(given), namespace := {})
    assert "first reward is discounted" in eval(check, namespace).mistake
    submit(tmp_path / "in/a.ipynb", work)
    assert grade(folder)["a"]["total"] == "4"
