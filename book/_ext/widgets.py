"""What the practice boxes, the animations and the explorer share: a node, and kept results."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import execution
import tdgrade
from docutils import nodes
from nbformat import NotebookNode, v4

KEPT = execution.BUILD / "interactive"
GRADER_FILES = sorted(Path(tdgrade.__file__).parent.glob("*.py"))


class widget(nodes.General, nodes.Element):
    """Something that a script brings to life.

    Its children are its still form, which the PDF prints. `kind` names its script, which reads
    `data`. A notebook gets the cells in `notebook`.
    """


def open_widget(writer: Any, node: widget) -> None:
    data = json.dumps(node["data"], separators=(",", ":"))
    data = data.replace("<", "\\u003c")  # or a "</script>" within it would end the script
    attributes = {"data-kind": node["kind"], "data-pagefind-ignore": ""}
    writer.body.append(writer.starttag(node, "div", CLASS="interactive", **attributes))
    writer.body.append(f'<script type="application/json">{data}</script>')


def close_widget(writer: Any, node: widget) -> None:
    writer.body.append("</div>\n")


def code_cell(source: str, hidden: bool = False) -> NotebookNode:
    """A cell that a notebook has and its chapter's source has not."""
    cell = v4.new_code_cell(source.strip(), metadata={"tags": ["interactive"]})
    if hidden:
        cell.metadata.jupyter = {"source_hidden": True}
    return cell


def kept(name: str, sources: Iterable[Path], compute: Callable[[], Any] | None) -> Any:
    """The last result, unless the sources or the package have changed. Then a new one, or None."""
    current = execution.fingerprint([source.read_text("utf-8") for source in sources])
    path = KEPT / f"{name}.json"
    if path.exists():
        last = json.loads(path.read_text("utf-8"))
        if last["fingerprint"] == current:
            return last["result"]
    if compute is None:
        return None
    result = compute()
    execution.write_whole(path, json.dumps({"fingerprint": current, "result": result}))
    return result
