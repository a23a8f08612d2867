"""The layout of a log: from its columns to the arrays of `Episodes`, and back."""

import os
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import length_hint
from pathlib import Path
from typing import Any

import numpy as np

from .. import _checks as checks
from .._checks import NOWHERE, STATE_RULE, Bools, Floats, Ints, is_state
from .headings import NUMBERS, OFF_POLICY, TIME_LIMIT, name_columns, plain

_LIMITS = ("truncated", "TimeLimit.truncated")


@dataclass
class Log:
    """A DataFrame with a row for each step, and the column names that `name_columns` gives."""

    frame: Any
    headings: dict[Any, Any]  # as they are written, by column name
    place: Callable[[int], str]  # names a row of the frame's index in errors
    decimal: str = "."

    def arrays(self) -> tuple[Any, ...]:
        """States, rewards, next states, dones and offsets."""
        episode, n_episodes = self.sort_into_episodes()
        last = np.diff(episode, append=-1) != 0
        ended = self.terminations(last)
        for i in self.unread():
            if OFF_POLICY.search(heading := plain(self.headings[i])):
                on_policy = 0 if heading.endswith("offpolicy") else 1  # a flag, or a ratio
                rule = (
                    "that suggests off-policy data, and the learners apply no importance ratios; "
                    "drop this column to learn the values of the policy that acted"
                )
                self.require(i, _floats(_truth, self.frame[i]) == on_policy, rule)
        number = partial(_number, decimal=self.decimal)
        state, reward, to = (_floats(number, self.frame[name]) for name in NUMBERS)
        self.require("state", is_state(state), f"must be {STATE_RULE}")
        rule = (
            "must be a finite number, with one decimal mark throughout and none for thousands; "
            "if 1,234 or 1.234 is a fraction, pass its mark to read_episodes as decimal"
        )
        self.require("reward", np.isfinite(reward), rule)
        self.require("next_state", is_state(to) | ended, f"must be {STATE_RULE}")
        rule = (
            "the episode's previous row has another next_state; keep rows in time order, "
            "and give each episode its own label, or mark a real gap as true in a column jump"
        )
        self.require("state", ~_jumps(state, to, last) | self.flag("jump"), rule)
        return state, reward, to, ended, np.searchsorted(episode, np.arange(n_episodes + 1))

    def sort_into_episodes(self) -> tuple[Ints, int]:
        """Each step's episode, and their count. A row with only a label is an empty episode."""
        episode, labels = self.frame["episode"].factorize(use_na_sentinel=False)
        self.require("episode", ~_blank(labels)[episode], "every row must name its episode")
        empty = (np.bincount(episode) == 1)[episode]
        for name in self.frame.columns.drop(["episode", *self.unread()]):
            empty[empty] = _blank(self.frame[name][empty])
        interleaved = (episode[1:] < episode[:-1]).any()
        if interleaved or empty.any():
            order = np.argsort(episode, kind="stable")
            order = order[~empty[order]]
            self.frame, episode = self.frame.iloc[order], episode[order]
        return episode, len(labels)

    def terminations(self, last: Bools) -> Bools:
        """The rows after which nothing more is earned, as opposed to those cut off."""

        def ending(name: str) -> Bools:
            flag = self.flag(name)
            remedy = "keep rows in time order, and give each episode its own label"
            self.require(name, last | ~flag, f"its episode has later rows; {remedy}")
            return flag

        terminated, truncated, timed_out = map(ending, ("terminated", *_LIMITS))
        if "terminated" in self.frame and ("truncated" in self.frame or "done" not in self.frame):
            return terminated  # done would be their disjunction, which says less
        done = ending("done") & ~timed_out  # Gym sets it only if the episode did not terminate
        if "terminated" in self.frame:
            rule = "terminated differs, which is ambiguous; add a column truncated"
            self.require("done", done == terminated, rule)
            return terminated
        remedy = "add a column terminated that is true only at real ends"
        self.require("done", ~(done & truncated), f"so is truncated; {remedy}")
        for i in self.unread():
            suspect = done.copy()
            suspect[done] = _may_mark_a_limit(self.headings[i], self.frame[i][done])
            self.require(i, ~suspect, f"that may mark a time limit, and done is true; {remedy}")
        return done

    def unread(self) -> list[int]:
        return [name for name in self.frame if isinstance(name, int)]

    def flag(self, name: str) -> Bools:
        """A column of true and false. One that the log lacks is false."""
        if name not in self.frame:
            return np.zeros(len(self.frame), bool)
        values = _floats(_truth, self.frame[name])
        valid = (values == 0) | (values == 1)
        if name in _LIMITS:  # Gym's info holds the key only when the limit is reached
            valid[~valid] = _blank(self.frame[name][~valid])
        self.require(name, valid, "must be true, false, 1 or 0")
        return values == 1

    def require(self, name: str | int, valid: Bools, rule: str) -> None:
        """Report the first cell of a column at which `valid` is false."""
        if not valid.all():
            cells, t = self.frame[name], valid.argmin()
            cell = "" if cells.isna().iloc[t] else str(cells.iloc[t])
            heading = str(self.headings[name]).strip()
            raise ValueError(f"{self.place(cells.index[t])}: {heading} is {cell!r:.60}, but {rule}")


def _jumps(states: Any, next_states: Any, last: Bools) -> Bools:
    """The steps that start elsewhere than the previous step of their episode ended."""
    return (states != np.roll(next_states, 1)) & ~np.roll(last, 1)


def _floats(read: Callable[[Any], float], cells: Any) -> Floats:
    """A column as floats. What is not yet a number goes through `read`."""
    if cells.dtype.kind in "biuf":
        return cells.to_numpy(float, na_value=np.nan)
    return _each(read, cells)


def _each(function: Callable[[Any], float], cells: Any) -> Floats:
    """Apply a function once to each distinct cell."""
    try:
        codes, distinct = cells.factorize(use_na_sentinel=False)
    except TypeError:  # lists and dictionaries have no hash
        codes, distinct = np.arange(len(cells)), cells
    return np.fromiter(map(function, distinct.tolist()), float)[codes]


def _blank(cells: Any) -> Bools:
    if cells.dtype.kind in "biuf":
        return np.array(cells.isna())
    return _each(lambda cell: str(cell).strip().lower() in ("", "nan", "none", "<na>"), cells) == 1


def _number(cell: Any, decimal: str) -> float:
    """NaN for whatever is not a number."""
    if isinstance(cell, float):
        return cell
    text = str(cell).replace("\N{MINUS SIGN}", "-")
    # Python would read 1_11 as 111, and a mark that is not the decimal one may separate thousands.
    if "_" in text or ("." in text and decimal != "."):
        return np.nan
    try:
        return float(text.replace(decimal, "."))
    except ValueError:
        return np.nan


def _truth(cell: Any) -> float:
    word = str(cell).strip().lower()
    return {"true": 1, "false": 0}.get(word, _number(word.replace(",", "."), "."))


def _may_mark_a_limit(heading: Any, cells: Any) -> Any:
    """Judged by the heading, or else by text such as a reason or an info dictionary."""

    def names_one(cell: Any) -> bool:
        parts = plain(cell).split(",")
        return any(TIME_LIMIT.search(part) and not part.endswith("false") for part in parts)

    if TIME_LIMIT.search(plain(heading)):
        return ~_blank(cells) & (_floats(_truth, cells) != 0)
    return cells.dtype.kind == "O" and _each(names_one, cells) == 1


def from_table(table: Any) -> tuple[Any, ...]:
    """The arrays of `Episodes`, from any mapping of headings to columns."""
    import pandas as pd

    if not hasattr(table, "keys"):
        raise TypeError(f"table must map names to columns, got {table!r:.60}")
    names = name_columns(list(table.keys()), "table")
    headings = dict(zip(names, table.keys()))
    given = {name: column for name, (_, column) in zip(names, table.items())}
    lengths = {name: length_hint(c, -1) if np.iterable(c) else -1 for name, c in given.items()}
    checks.within_limit("table", lengths["state"], checks.MAX_STEPS, "rows")
    series = {}
    for name, column in given.items():
        if 0 <= lengths[name] == lengths["state"]:
            as_it_is = getattr(column, "ndim", 0) == 1 or isinstance(column, dict)  # of `to_dict`
            series[name] = pd.Series(column if as_it_is else list(column)).array
        elif isinstance(name, str):  # it is one that is read
            sizes = {headings[n]: max(lengths[n], 0) for n in names if isinstance(n, str)}
            raise ValueError(f"table's columns must be equally long lists, got lengths {sizes}")
    return Log(pd.DataFrame(series), headings, "row {} of table (counting from 0)".format).arrays()


def write(path: str | os.PathLike[str], *arrays: Any) -> None:
    """Save the arrays of `Episodes`, replacing an old file only once the new one is complete."""
    target = Path(path).resolve()
    if not target.parent.is_dir() or (target.exists() and not target.is_file()):
        raise ValueError(f"path must name a file in a folder that exists, got {path}")
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(f"{path} is read-only")
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        draft = Path(folder, target.name)
        _as_frame(*arrays).to_csv(draft, index=False, lineterminator="\n", compression=None)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def _as_frame(states: Ints, rewards: Floats, to: Ints, dones: Bools, offsets: Ints) -> Any:
    import pandas as pd

    lengths = np.diff(offsets)
    episode = np.repeat(np.arange(len(lengths)), lengths)
    last = np.diff(episode, append=-1) != 0
    table = pd.DataFrame({"episode": episode, "state": states, "reward": rewards, "next_state": to})
    table = table.assign(terminated=dones, truncated=last & ~dones)
    if (jump := _jumps(states, to, last)).any():
        table["jump"] = jump
    table = table.astype({name: "Int64" for name in table if name != "reward"})  # may be blank
    table.loc[to == NOWHERE, "next_state"] = pd.NA
    empty = pd.DataFrame({"episode": np.flatnonzero(lengths == 0)})
    return pd.concat([table, empty]).sort_values("episode", kind="stable")
