"""Rosters, marks and file names as spreadsheets and learning platforms produce them."""

import csv
import os
import re

import pytest
from grader.mock_class import RIGHT, SMALL, filled, grade, handout, notebook_of, run, submit, table
from tdgrade import files, marks, owners, platforms
from tdgrade.assignment import Question
from tdgrade.release import read_record


def names(path):
    return {student: entry["name"] for student, entry in platforms.read_roster(path)[0].items()}


@pytest.mark.parametrize(
    "text",
    [
        'id,name\n007,"Ünë, A"\nb,B\n',
        "\ufeffID;Name;Group\r\n007;Ünë, A;1\r\n;;\r\nb;B\r\n",
        "sep=\t\nClass list\n\nFull name\t id \nÜnë, A\t007\nB\tb",
        'Last name,First name,id\rA,"Ünë,",007\r,B,b\r',
        'id,Surname,Forename\n007,A,"Ünë,"\nb,B,\n',
        'id,Name,Surname\n007,"Ünë,",A\nb,B,\n',
        'id,given_name,family_name\n007,"Ünë,",A\nb,B,\n',
        '```csv\nid,name\n007,"Ünë, A"\nb,B\n```\n',
        '~~~\nid,name\n007,"Ünë, A"\n~~~\n\n~~~csv\nid,name\nb,B\n~~~\n',
        'id,name\n---,----\n007,"Ünë, A"\n* * *\nb,B\n______\n',
    ],
)
def test_rosters(tmp_path, text):
    (tmp_path / "r.csv").write_bytes(text.encode())
    assert names(tmp_path / "r.csv") == {"007": "Ünë, A", "b": "B"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id\nAnn Lee\nBo\nCy Dee\n", {"Ann Lee": "", "Bo": "", "Cy Dee": ""}),
        ("id,name\na,\nb,\nc 1,C\n", {"a": "", "b": "", "c 1": "C"}),
        ("id\n#001\n_b\n李\n", {"#001": "", "_b": "", "李": ""}),
    ],
)
def test_unusual_ids_are_students_too(tmp_path, text, expected):
    (tmp_path / "r.csv").write_text(text, "utf-8")
    assert names(tmp_path / "r.csv") == expected


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"id\na\nA\n", "line 3: the id 'A'"),
        (b"id,name\n,B\n", "line 2: the id ''"),
        (b"id,name\na,One, Student\n", "line 2 has more cells"),
        (b'id,name\na,"One\nb,Two\n', "line 3"),
        (b"id,name\n1.23E+11,One\n", "line 2: a spreadsheet has shortened"),
        (b"name\nA\n", "header row that names id"),
        (b"id,Nachname\na,B\n", "if 'Nachname' holds students' names"),
        (b"id,id\na,b\n", "two columns"),
        (b"id\n", "no students"),
        (b"```\nid\n```\n", "no students"),
        (b"id,name\na,A\n?,B\n", r"line 3: the id '\?' has no letter or digit"),
        (b"id\na\n# joined late\nb\n", "line 3: '# joined late' looks like a note"),
        (b"id,name\na,A\n(1 row)\n", r"line 3: '\(1 row\)' looks like a note"),
        (b"id,name\na,A\nb,B\nTotal,2\n", "line 4: 'Total' looks like a note"),
        ("id\né".encode("cp1252"), "CSV UTF-8"),
    ],
)
def test_bad_rosters(tmp_path, data, message):
    (tmp_path / "r.csv").write_bytes(data)
    with pytest.raises(ValueError, match=message):
        platforms.read_roster(tmp_path / "r.csv")


# A gradebook, the first student's id, the path of their work, and the file to import.
PLATFORMS = {
    "Moodle": (
        '"First name",Surname,"ID number","Email address","Assignment: Small (Real)",'
        '"Last downloaded from this course"\n'
        "Student,One,,one@example.org,-,1800000000\nStudent,Two,2,two@example.org,-,1800000000\n",
        "one@example.org",
        "Student One_2_assignsubmission_file/small.ipynb",
        "First name,Surname,ID number,Email address,Assignment: Small (Real)\n"
        "Student,One,,one@example.org,6\n",
    ),
    "Canvas": (
        "\ufeffStudent,ID,SIS User ID,SIS Login ID,Section,Small (77),Current Score\n"
        ",,,,,Manual Posting,\n    Points Possible,,,,,10.00,(read only)\n"
        '"One, Student",31,s1,one,RL,,\n"Two, Student",32,s2,two,RL,,\n',
        "31",
        "onestudent_LATE_31_32_small-1.ipynb",
        "Student,ID,SIS User ID,SIS Login ID,Section,Small (77)\nPoints Possible,,,,,10\n"
        '"One, Student",31,s1,one,RL,6\n',
    ),
    "Blackboard": (
        '\ufeff"Last Name","First Name","Username","Student ID","Last Access","Availability",'
        '"Small [Total Pts: 10 Score] |123"\n'
        '"One","Student","one","1","","Yes",""\n"Two","Student","two","2","","Yes",""\n',
        "one",
        "2 Small_one_attempt_2027-01-05-10-11-12_work.ipynb",
        '"Last Name","First Name","Username","Student ID","Small [Total Pts: 10 Score] |123"\n'
        '"One","Student","one","1","6"\n',
    ),
    "Brightspace": (
        "OrgDefinedId,Username,Last Name,First Name,Email,End-of-Line Indicator\n"
        "#001,#one,One,Student,one@example.org,#\n#002,#two,Two,Student,two@example.org,#\n",
        "001",
        "002-4417 - Student One - Jan 12, 2027 1011 AM/work.ipynb",
        "OrgDefinedId,Username,Small: a test Points Grade,End-of-Line Indicator\n#001,#one,6,#\n",
    ),
}


def release_to(place, gradebook, *options):
    (place / "export.csv").write_text(gradebook, "utf-8")
    source = submit(place / "small.ipynb", notebook_of(*SMALL))
    run("release", source, place / "week", "--roster", place / "export.csv", *options)
    return place / "week"


@pytest.mark.parametrize("platform", PLATFORMS)
def test_a_round_trip_with_the_platform(tmp_path, platform):
    gradebook, student, path, upload = PLATFORMS[platform]
    folder = release_to(tmp_path, gradebook)
    work = filled(handout(folder, student), worth=RIGHT["worth"], pair=RIGHT["pair"])
    submit(tmp_path / "in" / path, work)
    assert [row["status"] for row in grade(folder).values()] == ["graded", "missing"]
    assert (folder / "upload.csv").read_text("utf-8") == upload


def test_a_roster_pasted_with_its_fence_has_only_its_students(tmp_path):
    folder = release_to(tmp_path, "```csv\nid,name\na,A\nb,B\n```\n")
    assert list(read_record(folder)["students"]) == ["a", "b"]


def test_an_item_out_of_another_total_is_never_filled(tmp_path):
    gradebook = PLATFORMS["Canvas"][0].replace("10.00", "100")
    with pytest.raises(SystemExit, match=r"out of 10, .*'Small \(77\)' \(out of 100\)"):
        release_to(tmp_path, gradebook)
    folder = release_to(tmp_path, gradebook, "--column", "Week 1")
    assert read_record(release_to(tmp_path, gradebook))["gradebook"]["item"] == "Week 1"
    assert list(read_record(folder)["students"]) == ["31", "32"]


def test_an_id_that_is_filled_in_later_makes_no_second_student(tmp_path):
    gradebook = PLATFORMS["Moodle"][0]
    before = read_record(release_to(tmp_path, gradebook))["students"]
    after = read_record(release_to(tmp_path, gradebook.replace("One,,", "One,1,")))["students"]
    assert {s: e["numbers"] for s, e in after.items()} == {
        s: e["numbers"] for s, e in before.items()
    }


def test_text_stays_text_and_comes_back(tmp_path):
    texts = ["=1+1", "+1", "-1", "@a", "<b>", 'a,"b"\nc']
    files.write(tmp_path / "t.csv", files.table_text(["id", "x"], [{"id": t} for t in texts]))
    with open(tmp_path / "t.csv", encoding="utf-8-sig", newline="") as file:
        assert not any(row[0][0] in "=+-@" for row in csv.reader(file))
    assert [row["id"] for row in table(tmp_path / "t.csv")] == texts


def test_file_names_are_safe_and_distinct():
    safe = [files.file_name(s) for s in ["a_b", "a/b", "a b", "..", "../x", "é", "è", "-r"]]
    assert len(set(safe)) == len(safe) and not set("./ ") & set("".join(safe))
    assert [files.file_name(s) for s in ("t.brown", "m@u.edu")] == ["t.brown", "m@u.edu"]
    assert not any(re.search(r"^\.|\.$", files.file_name(s)) for s in (".", ".a", "a.", "-.a"))


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    files.write(tmp_path / "f", "old")
    monkeypatch.setattr(os, "fsync", lambda _: open(tmp_path / "no such file"))  # noqa: SIM115
    with pytest.raises(OSError):
        files.write(tmp_path / "f", "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


QUESTIONS = [Question("code", "function", 4), Question("proof", "written", 10)]


def answered(keys):
    return {student: {"to mark": {"proof": {"keys": [key]}}} for student, key in keys.items()}


@pytest.mark.parametrize("heading", ["Comment", "comments", "Feedback to student"])
def test_marks_survive_a_spreadsheet_and_later_changes(tmp_path, heading):
    path, results = tmp_path / "marks.csv", answered({"007": "ka", "b": "kb"})
    path.write_text(
        f"Student;Question;Mark;{heading};Key;Marker\nb;proof;10;;KB;M1\n"
        "7;proof;7,5;Good;ka;M2\n7;code;3;;;\n"
    )
    given = {("007", "proof"): (7.5, "Good"), ("b", "proof"): (10, ""), ("007", "code"): (3, "")}
    assert marks.update(path, QUESTIONS, results) == (given, [])
    changed, [(student, note)] = marks.update(path, QUESTIONS, results | answered({"007": "kc"}))
    assert set(changed) == set(given) - {("007", "proof")}
    assert student == "007" and "line 3 is not used" in note
    assert [row["marker"] for row in table(path)] == ["M1", "M2", "", ""]
    assert marks.update(path, QUESTIONS, results) == (given, [])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        *(
            (f"a,proof,{mark},", "not a plain mark from 0 to 10")
            for mark in ("11", "-1", "nan", "7/10")
        ),
        ("c,proof,1,", "no student 'c'"),
        ("a,prof,1,", "not one of"),
        ("a,code,1,\na,code,2,", "marked twice"),
        ("b,proof,1,ka\na,proof,2,kb", "line 2 names b and proof, but its key belongs to a"),
        ("b,proof,,ka", "its key belongs to a"),
        ("a,code,1,ka", "belongs to a and proof"),
    ],
)
def test_a_bad_mark_is_refused_and_the_file_kept(tmp_path, rows, message):
    (path := tmp_path / "marks.csv").write_text(text := f"student,question,mark,key\n{rows}")
    with pytest.raises(ValueError, match=message):
        marks.update(path, QUESTIONS, answered({"a": "ka", "b": "kb"}))
    assert path.read_text() == text


def test_a_renamed_column_of_comments_is_not_dropped(tmp_path):
    (path := tmp_path / "marks.csv").write_text("student,question,mark,Remarks,key\na,code,1,Hm,")
    with pytest.raises(ValueError, match="Rename 'Remarks'"):
        marks.update(path, QUESTIONS, answered({"a": "ka"}))


ROSTER = {"s1": "Élève Un", "s10": "Student Ten", "1": "", "t1": "Same Name", "t2": "Same Name"}
ROSTER |= {"12": "Given Family", "4417": "", "1234567": "", "given": "", "s1-b": ""}


@pytest.mark.parametrize(
    ("name", "owner"),
    [
        ("s1.ipynb", "s1"),
        ("S10 (1).IPYNB", "s10"),
        ("s10/assignment-1.ipynb.json", "s10"),
        ("assignment-1-s10.ipynb", "s10"),
        ("Assignment 1_s10_attempt_2027-01-05_work.ipynb", "s10"),
        ("E\u0301le\u0300ve Un_4417_assignsubmission_file/1.ipynb", "s1"),
        ("uneleve_LATE_88_1234567_assignment-1-1.ipynb", "s1"),
        ("Same Name_9_t2.ipynb", "t2"),
        ("Same Name_9.ipynb", None),
        ("s100 (1).ipynb", None),
        ("assignment-1.ipynb", None),
        ("s1_0.ipynb", "s1"),
        ("s1-b_0.ipynb", "s1-b"),
        ("1_2.ipynb", "1"),
        ("4417/work.ipynb", "4417"),
        ("assignment-1_4417.ipynb", "4417"),
        ("week 1/Family, Given.ipynb", "12"),
        ("Homework 1_1234567_attempt_2027-01-12.ipynb", "1234567"),
        ("1234567-4417 - Given Family - Jan 12, 2027/work.ipynb", "12"),
        ("Stranger_1234567_assignsubmission_file/1.ipynb", None),
        ("Extra Given Family_9_assignsubmission_file/work.ipynb", None),
        ("Given Family-Other_9.ipynb", None),
        # Serial numbers, and evidence that conflicts.
        ("stranger_1234567_12_work-1.ipynb", None),
        ("stranger_88_1234567_work.ipynb", None),
        ("4417/a1_discussed with_Student Ten.ipynb", None),
        ("Élève Un_9_assignsubmission_file/s10.ipynb", None),
        ("Stranger_9_assignsubmission_file/Student Ten.ipynb", None),
        ("s1_s10.ipynb", None),
    ],
)
def test_whose_file_it_is(tmp_path, name, owner):
    for path in (name, ".ipynb_checkpoints/s1-checkpoint.ipynb", "__MACOSX/s1.ipynb", "s1.pdf"):
        submit(tmp_path / path, {})
    inbox = owners.find(tmp_path, "assignment-1", {s: {"name": n} for s, n in ROSTER.items()})
    found = inbox.notebooks
    assert {s: paths for s, paths in found.items() if paths} == {owner or name: [tmp_path / name]}
    assert inbox.extras == {"s1": ["s1.pdf"]}


@pytest.mark.parametrize("username", ["brown", "t_brown", "a_t_brown", "kl_1", "1"])
def test_a_blackboard_username_may_end_in_another(tmp_path, username):
    students = {s: {"name": ""} for s in ("brown", "t_brown", "a_t_brown", "kl_1", "1")}
    path = submit(tmp_path / f"Week 1_{username}_attempt_2027-01-03-10-11-12_work.ipynb", {})
    assert owners.find(tmp_path, "week-1", students).notebooks[username] == [path]


@pytest.mark.parametrize("name", ["Given Family A1", "Copy of Given Family", "given-family-hw1"])
def test_a_name_among_other_words_is_a_hint_and_no_match(tmp_path, name):
    submit(tmp_path / f"{name}.ipynb", {})
    students = {"s1": {"name": "Given Family"}, "s2": {"name": "Given Other"}}
    assert owners.find(tmp_path, "week-1", students).doubts == {f"{name}.ipynb": {"s1"}}
