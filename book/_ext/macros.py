"""The formula macros of _config.yml, for readers other than the site's MathJax."""

import re
from collections import deque

from sphinx.config import Config

Macros = dict[str, tuple[str, int]]  # name: (definition, number of arguments)


TOKEN = re.compile(r"\\[A-Za-z]+|\\.|.", re.DOTALL)  # a command, or one character


def configured(config: Config) -> Macros:
    """_config.yml gives each macro as its definition, or as [definition, number of arguments]."""
    macros = {}
    for name, value in config.mathjax3_config["tex"]["macros"].items():
        definition, arguments = (value, 0) if isinstance(value, str) else value
        macros[name] = (definition, arguments)
    return macros


def preamble(macros: Macros) -> str:
    """The macros as LaTeX definitions."""
    return "".join(
        f"\\newcommand{{\\{name}}}[{arguments}]{{{definition}}}\n"
        for name, (definition, arguments) in macros.items()
    )


def expand(formula: str, macros: Macros) -> str:
    """The formula with each macro written out: notebook viewers share no way to define one."""
    tokens = deque(TOKEN.findall(formula))
    result = ""
    while tokens:
        token = tokens.popleft()
        is_macro = token.startswith("\\") and token[1:] in macros
        if not is_macro:
            result += token
            continue
        text, arguments = macros[token[1:]]
        for position in range(1, arguments + 1):
            argument = _take_argument(tokens, formula)
            text = text.replace(f"#{position}", expand(argument, macros))
        if result.endswith(("^", "_")):  # the whole of it is raised or lowered
            text = "{" + text + "}"
        if text[-1].isalpha() and tokens and tokens[0].isalpha():  # or they would be one command
            text += " "
        result += text
    return result


def _take_argument(tokens: deque[str], formula: str) -> str:
    """Take the next token, or the next group in braces."""
    while tokens and tokens[0] == " ":
        tokens.popleft()
    taken: list[str] = []
    while tokens:
        taken.append(tokens.popleft())
        if taken.count("{") == taken.count("}"):
            is_group = taken[0] == "{"
            return "".join(taken[1:-1]) if is_group else taken[0]
    raise ValueError(f"a macro lacks an argument or a closing brace in {formula}")
