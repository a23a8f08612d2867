"""What the headings of a log mean, in the spellings of the usual libraries."""

import re
from collections.abc import Sequence
from typing import Any

NUMBERS = ["state", "reward", "next_state"]
NEEDED = "episode, state, reward, next_state and either done or terminated and truncated"
_STATE = "(s|st|state|obs|observation)s?(id|idx|index)?"
_SPELLINGS = {
    "episode": "(ep|eps|episode|traj|trajectory|rollout)s?(id|idx|index|no|nr|num|number)?s?",
    "state": f"(current|curr?)?{_STATE}t?",
    "reward": "(r|rew|reward)s?(t|t1|tp1)?",
    "next_state": f"(next|new){_STATE}|{_STATE}(next|new|prime|['′’]|t1|tp1|2)|sp|ns",
    "done": "(is)?dones?|d",
    "terminal": "(is)?terminals?",
    "terminated": "(is)?(term|terminated|termination|absorbing)s?|(real|true)done|donenomax|dw",
    "truncated": "(is)?(trunc|truncated|truncation|timeout|timedout)s?",
    "TimeLimit.truncated": ".*timelimittruncated",
    "jump": "jump",
}
# These are searched for in `plain` text.
TIME_LIMIT = re.compile(
    "trunc|time[ds]?(out|limit|up|over)|outoftime|(step|episode|length)s?limit|limit(hit|reached)"
    "|max(episode)?(step|len)|horizon|cut(off|short)|expired|interrupt|abort|badtransition"
    "|outofsteps|toolong|capped|censor|stoppedearly|earlystop|bootstrap"
    "|^(cut|limit|tl|discount|(bad)?mask|notdone)s?$"
)
OFF_POLICY = re.compile(
    "importance|behaviou?r.*(prob|pol|log)|propensity|pscore|logp(rob|i|s?$)|offpolicy"
    "|(action|act|target|policy|logging|pi|mu|^b|^a)s?prob|prob(ability)?(action|target|behav|[ab]$)"
    "|^(is|imp|ips|likelihood|policy|prob|sampling)(ratio|weight)|^(is|isr|weights?|rhobar)$"
    r"|^(pi|π)over|\(a\|s\)"
    "|^(log|cum|clipped)?(rho|ρ|ratio|iw|mu|μ|pi|π|pi[be]|p?behaviou?r|ptarget)[st]?$"
)


def plain(text: object) -> str:
    """Without letter case, spaces, or the punctuation that joins words."""
    primed = re.sub("_$", "'", str(text).strip().lower())  # programs write s′ as s_
    return re.sub(r"[\s_\-./#+{}?]", "", primed)


def meaning(heading: object) -> str | None:
    """The name of the column that a heading stands for, if any."""
    text = plain(heading)
    return next((name for name, form in _SPELLINGS.items() if re.fullmatch(form, text)), None)


def name_columns(headings: Sequence[object], where: str) -> list[Any]:
    """For each column, its name if it is read, and otherwise its position."""
    meanings = [meaning(heading) for heading in headings]
    names: list[Any] = list(range(len(headings)))
    for name in filter(None, meanings):
        spelt = [i for i, other in enumerate(meanings) if other == name]
        proper = [i for i in spelt if plain(headings[i]) == plain(name)]
        best = proper or spelt
        if len(best) > 1:
            rivals = " and ".join(repr(headings[i]) for i in best)
            raise ValueError(f"{where}: there is more than one column {name}, {rivals}; keep one")
        names[best[0]] = name
    # On its own, some libraries use "terminal" for a time limit too.
    stands_for = "terminated" if "done" in names else "done"
    if "terminal" in names:
        i = names.index("terminal")
        names[i] = i if stands_for in names else stands_for
    ending = "terminated" if "terminated" in names else "done"
    for name in ("episode", *NUMBERS, ending):
        if name not in names:
            raise ValueError(f"{where}: there is no column {name}; a log needs {NEEDED}")
    return names
