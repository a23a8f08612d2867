import csv
import re
from pathlib import Path

import numpy as np
import pytest

import tdlambda as td
from tdlambda.importers import logs

HEADER = "episode,state,reward,next_state,done\n"
BOTH = "episode,state,reward,next_state,terminated,truncated\n"
CLEAN = HEADER + "1,0,0.5,1,False\n1,1,-1.125,2,True\n2,1,3,0,False\n"
EXPECTED = td.Episodes([[(0, 0.5, 1, False), (1, -1.125, 2, True)], [(1, 3, 0, False)]])


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        path = tmp_path / "log.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return td.read_episodes(path, **options)

    return read


def test_logs_written_by_version_0_1_are_still_read():
    assert list(td.read_episodes(Path(__file__).with_name("log-0.1.csv"))) == [
        [(0, 0.5, 1, False), (1, -1.25, -1, True)],
        [],
        [(1, 1e-5, 2, False), (0, 1234, 1, False)],
        [(2, 1, 3, True)],
    ]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n1,", "\né,").replace("\n2,", "\nè,").encode("cp1252"),
        CLEAN.replace("\n1,", "\n1.1,").replace("\n2,", "\n1.10,"),
        CLEAN.replace("\n2,", "\n01,"),
        CLEAN.replace("\n1,", "\nrun 1,").replace(" ", "\N{NO-BREAK SPACE}", 1),
        CLEAN.replace("state", "obs"),
        CLEAN.replace(HEADER, "episode,s,r,s2,d\n"),
        CLEAN.replace(HEADER, "Episode #,state,reward,state_,Done?\n"),
        CLEAN.replace(HEADER, "episode_id,s,r,s',is_done\n"),
        CLEAN.replace(HEADER, "traj,observations,rewards,next_observations,terminals\n"),
        CLEAN.replace("\n", ",7\n").replace("done,7", "done,obs"),
        CLEAN.replace("-", "\N{MINUS SIGN}"),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t").upper(),
        CLEAN.replace(",", " , ").replace("next_state", "Next State"),
        CLEAN.replace("False", "0").replace("True", "1.0"),
        'Reward, state and "more\n,,,,\n' + CLEAN.replace("\n", "\n\n,,,,\n"),
        "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
        HEADER + "a,0,0.5,1,0\nb,1,3,0,0\na,1,-1.125,2,1\n",
        BOTH + "1,0,0.5,1,0,0\n1,1,-1.125,2,1,1\n2,1,3,0,0,1\n",
    ],
)
def test_a_saved_file_gives_the_clean_result(read, text):
    assert read(text) == EXPECTED


@pytest.mark.parametrize(
    "text, message",
    [
        ("", "header"),
        ("episode,state,reward,done\n", "line 1.*no column next_state"),
        ("Reward," + HEADER, "line 1.*more than one column reward"),
        ("terminated," + HEADER + "0,1,0,0,1,1", "line 2.*ambiguous"),
        ("truncated," + HEADER + "1,1,0,0,1,1", "line 2: done.*so is truncated"),
        (HEADER + "1,0,0,1,1\n1,1,0,2,1", "line 2: done.*later rows"),
        (BOTH + "1,0,0,1,0,1\n1,1,0,2,1,0", "line 2: truncated.*later rows"),
        (HEADER + "1,1,0,2,0\n1,0,0,1,0", "line 3: state.*time order"),
        (HEADER + "1,0,0,1,0\n,1,0,2,0", "line 3: episode"),
        (HEADER + '1,0,"1,234",1,1', "line 2: reward is '1,234'.*thousands"),
        (HEADER + "1,0,1,234,1,1", "line 2.*6 fields"),
        (HEADER + "\n1,0,1", "line 3: done is ''"),
        (HEADER + '1,0,"1,1,1\n1,0,1,1,1', "line 2.*quotes"),
        (HEADER.replace(",", ";") + "1;0;1.234;1;1", "line 2.*thousands"),
        (HEADER.replace(",", ";") + "1;0;1.5;1;1\n2;0;1,5;1;1", "line 3: .*'1,5'.*one decimal"),
        (HEADER + "1,0,,1,1", "line 2: reward is ''"),
        (HEADER + "1,0,inf,1,1", "line 2: reward"),
        (HEADER + "1,A,0,1,1", "line 2: state is 'A'"),
        (HEADER + "1,0,0,1.5,0", "line 2: next_state is '1.5'"),
        (HEADER + "1,0,0,1,maybe", "line 2: done is 'maybe'"),
        (CLEAN.encode("utf-16"), "CSV UTF-8"),
        (HEADER + "1,1_11,0,11_1,1", "line 2: state is '1_11'"),
        (HEADER + "1,0,1_000,1,1", "line 2: reward is '1_000'"),
        (CLEAN + "End of export", "line 5.*only one field"),
        (HEADER + "1,0,True,1,1", "line 2: reward is 'True'"),
        (HEADER + '"a\nb",0,0,1,1\n\n,,,,\nc,0,x,1,1', "line 6: reward is 'x'"),
        (HEADER + "1,0,0,0,0\n" * 200 + "1,0,1,234,567,1,1", "line 202.*7 fields"),
    ],
)
def test_doubt_is_reported_with_its_line(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_the_decimal_mark_can_be_given(read):
    assert read(HEADER + '1,0,"1,234",1,1', decimal=",").rewards.tolist() == [1.234]
    with pytest.raises(ValueError, match=r"line 2: reward is '1\.234'"):
        read(HEADER + "1,0,1.234,1,1", decimal=",")


def test_the_size_limit(read, monkeypatch):
    monkeypatch.setattr(logs, "MAX_BYTES", 50)
    with pytest.raises(ValueError, match="the limit is 50"):
        read(CLEAN)


@pytest.mark.parametrize("seed", range(40))
def test_random_dialects_agree(tmp_path, seed):
    rng = np.random.default_rng(seed)
    data = td.problems.random_walk(5, left=-0.25, right=1.5).sample(6, rng=rng, time_limit=8)
    delimiter, mark = rng.choice(list(",;\t")), rng.choice(list(".,"))
    rows = [["episode", "state", "reward", "next_state", "done", "note"]]
    for i, episode in enumerate(data):
        for s, r, to, done in episode:
            flag = rng.choice([str(done), str(done).upper(), str(int(done))])
            rows.append([f"run {i}", s, str(r).replace(".", mark), to, flag, 'a,;"\nb'])
    order = rng.permutation(6)
    with open(tmp_path / "log.csv", "w", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter, quoting=int(rng.integers(2)))
        writer.writerows([row[j] for j in order] for row in rows)
    assert td.read_episodes(tmp_path / "log.csv") == data


def test_a_damaged_file_is_read_or_refused_by_name(read):
    rng = np.random.default_rng(0)
    for _ in range(500):
        text = list(CLEAN)
        for i in rng.integers(len(text), size=2):
            text[i] = ',;"\n\r\t\0 .-e9'[rng.integers(12)]
        try:
            assert read("".join(text)).n_steps <= 3
        except ValueError as error:
            assert "log.csv" in str(error)


@pytest.mark.parametrize("delimiter", ", \t;")
def test_what_savetxt_writes(tmp_path, delimiter):
    rows = [[1, 0, 0.5, 1, 0], [1, 1, -1.125, 2, 1], [2, 1, 3, 0, 0]]
    header = HEADER.strip().replace(",", delimiter)
    np.savetxt(tmp_path / "log.csv", rows, delimiter=delimiter, header=header)
    assert td.read_episodes(tmp_path / "log.csv") == EXPECTED


@pytest.mark.parametrize("heading", ["TimeLimit.truncated", "info/TimeLimit.truncated"])
def test_gyms_time_limit_is_honoured(read, heading):
    data = read(f"{heading},{HEADER}True,1,0,1,1,True\n,2,1,0,0,True")
    assert data.dones.tolist() == [False, True]
    run = td.learn(data[:1], n_states=2, gamma=0.9, lam=0.5, alpha=0.5, initial=[0, 10])
    assert run.values[0] == 5


@pytest.mark.parametrize(
    "heading, cut, ended",
    [
        *((name, 1, 0) for name in ("timeouts", "time_limit", "trunc", "info/timed_out")),
        *((name, 1, 0) for name in ("was_truncated", "max_steps_reached", "discount")),
        *((name, 1, 0) for name in ("censored", "capped", "out_of_steps", "not_done")),
        ("reason", "time limit", "goal"),
        ("info", "{'TimeLimit.truncated': True}", "{'TimeLimit.truncated': False}"),
    ],
)
def test_another_sign_of_a_time_limit_is_refused_beside_done(read, heading, cut, ended):
    assert read(f"{heading},{HEADER}{ended},1,0,1,1,1").dones.all()
    with pytest.raises(ValueError, match="line 2.*add a column terminated"):
        read(f"{heading},{HEADER}{cut},1,0,1,1,1")


@pytest.mark.parametrize("heading", ["real_done", "done_no_max", "absorbing", "dw"])
def test_a_column_of_real_ends_is_not_overruled_by_done(read, heading):
    assert read(f"{heading},{HEADER}1,1,0,1,1,1").dones.all()
    with pytest.raises(ValueError, match="line 2.*ambiguous"):
        read(f"{heading},{HEADER}0,1,0,1,1,1")


@pytest.mark.parametrize("delimiter", ";\t")
def test_what_first_appears_deep_in_a_file_is_read_as_at_the_top(read, delimiter):
    def deep(*rows):
        top = (HEADER + "1,0,2,0,0\n" * 300_000).replace(",", delimiter)
        return read(top + "\n".join(row.replace(" ", delimiter) for row in rows))

    assert deep("1 0 1,234 0 0", "1 0 0,5 0 0").rewards[-3:].tolist() == [2, 1.234, 0.5]
    assert deep("1.1 0 0 0 0", "1.10 0 0 0 0").lengths.tolist() == [300_000, 1, 1]
    with pytest.raises(ValueError, match="line 300002.*thousands"):
        deep("1 0 1,234 0 0")
    with pytest.raises(ValueError, match="one decimal mark"):
        deep("1 0 1.5 0 0", *["1 0 2 0 0"] * 300_000, "1 0 0,5 0 0")


@pytest.mark.parametrize(
    "heading",
    ["rho", "IS weight", "behavior_prob", "action_logp", "ratio", "imp_ratio", "weight", "b(a|s)"],
)
def test_off_policy_logs_are_refused(read, heading):
    assert read(f"{heading},duration,prob,{HEADER}1,3,0.3,1,0,1,1,1").n_steps == 1
    with pytest.raises(
        ValueError, match=f"line 2: {re.escape(heading)} is '0.5'.*off-policy.*drop"
    ):
        read(f"{heading},{HEADER}0.5,1,0,1,1,1")


@pytest.mark.parametrize("no, yes", [("False", "True"), (0, 1)])
def test_a_flag_of_off_policy_data_is_not_taken_for_a_ratio_of_one(read, no, yes):
    assert read(f"off_policy,{HEADER}{no},1,0,1,1,1").n_steps == 1
    with pytest.raises(ValueError, match="line 2: off_policy.*off-policy"):
        read(f"off_policy,{HEADER}{yes},1,0,1,1,1")


def test_a_mark_with_no_digit_after_it_between_semicolons(read):
    assert read("rho;" + HEADER.replace(",", ";") + "1.0;1;0;2.;1;1").rewards.tolist() == [2]
