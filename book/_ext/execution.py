"""How the book's notebooks are run, and what they store.

A notebook in git holds text outputs only, and nbval compares those. The build draws the pictures,
and keeps them in _build/executed until the page's code, the package or the pins change.
"""

import base64
import hashlib
import io
import os
import sys
import tempfile
from multiprocessing.pool import AsyncResult, ThreadPool
from pathlib import Path

# Matplotlib lists the fonts at its first import, and warns if that is slow. Not in a kernel, then.
import matplotlib.font_manager  # noqa: F401
import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode, v4
from PIL import Image
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.util import logging
from traitlets.config import Config

logger = logging.getLogger(__name__)

BOOK = Path(__file__).resolve().parents[1]
ROOT = BOOK.parent
BUILD = ROOT / "_build"
KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
KEPT: dict[str, NotebookNode | None] = {}  # in this build, each notebook's last run if it holds
RUNNING: dict[str, AsyncResult] = {}


def executed_pages() -> list[Path]:
    """The chapters, the lectures and the manual's notebooks. Assignments have their own tests."""
    folders = [BOOK, BOOK / "lectures", BOOK / "manual"]
    return [page for folder in folders for page in sorted(folder.glob("*.ipynb"))]


def code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def has_tag(cell: NotebookNode, tag: str) -> bool:
    return tag in cell.metadata.get("tags", [])


def for_readers(notebook: NotebookNode) -> NotebookNode:
    """Blank the book's own checks. Sphinx's warnings count cells, so each keeps its place."""
    notebook.cells = [
        v4.new_markdown_cell() if has_tag(cell, "remove-cell") else cell for cell in notebook.cells
    ]
    return notebook


def execute(notebook: NotebookNode) -> NotebookNode:
    """Run every cell in an empty folder, with sharp figures and nobody's own IPython settings."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        settings = ["--InlineBackend.figure_formats=retina", "--HistoryManager.enabled=False"]
        client = NotebookClient(
            notebook,
            timeout=600,
            kernel_name="python3",
            shutdown_kernel="immediate",  # it has nothing to save, and a polite end takes a second
            coalesce_streams=True,  # or printed text would come in pieces, by the clock
            extra_arguments=settings,
            config=Config({"KernelManager": {"transport_encryption": "auto"}}),
        )
        # On a slow machine a progress bar would appear, and fail the build.
        environment = os.environ | {"IPYTHONDIR": folder, "TQDM_DISABLE": "1"}
        return client.execute(cwd=folder, env=environment)


def keep_text_only(notebook: NotebookNode) -> NotebookNode:
    """Drop pictures, timings and versions: all that differs from one machine to the next."""
    notebook.metadata.kernelspec = KERNEL
    notebook.metadata.language_info = {"name": "python", "pygments_lexer": "ipython3"}
    for cell in notebook.cells:
        cell.metadata.pop("execution", None)
        for output in cell.get("outputs", []):
            if "data" in output:
                output.data = {"text/plain": output.data.get("text/plain", "")}
                output.metadata = {}
    return notebook


def refresh(path: Path) -> None:
    nbformat.write(keep_text_only(execute(nbformat.read(path, 4))), path)


def with_palette(encoded: str) -> str:
    """A picture on white in 256 colours: it looks the same, at a third of the size."""
    picture = Image.open(io.BytesIO(base64.b64decode(encoded)))
    white = Image.new("RGBA", picture.size, "white")
    opaque = Image.alpha_composite(white, picture.convert("RGBA")).convert("RGB")
    # Truer to the colours than the faster method of a slider, whose reader waits for every frame.
    reduced = opaque.quantize(method=Image.Quantize.MAXCOVERAGE)
    png = io.BytesIO()
    reduced.save(png, "png", dpi=picture.info.get("dpi"))
    return base64.b64encode(png.getvalue()).decode()


def shrink_pictures(notebook: NotebookNode) -> None:
    for cell in code_cells(notebook):
        for output in cell.outputs:
            if "image/png" in output.get("data", {}):
                output.data["image/png"] = with_palette(output.data["image/png"])


def code_of(notebook: NotebookNode) -> list[str]:
    return [cell.source for cell in code_cells(notebook)]


def fingerprint(code: list[str]) -> str:
    """A digest of all that the results of some code depend on."""
    package = sorted((ROOT / "tdlambda").rglob("*.py"))
    files = [*package, ROOT / "requirements.txt", Path(__file__)]
    texts = [file.read_text("utf-8") for file in files]
    return hashlib.sha256(repr([sys.version, texts, code]).encode()).hexdigest()


def write_whole(path: Path, text: str) -> None:
    """Write a file in one step, so that Ctrl-C leaves no half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".part")
    unfinished.write_text(text, "utf-8")
    unfinished.replace(path)


def kept_path(page: str) -> Path:
    return BUILD / "executed" / f"{page}.ipynb"


def kept_run(page: str, code: list[str]) -> NotebookNode | None:
    """The page's last run, if that still holds."""
    if not kept_path(page).exists():
        return None
    kept = nbformat.read(kept_path(page), 4)
    return kept if kept.metadata.fingerprint == fingerprint(code) else None


def new_run(page: str, code: list[str]) -> NotebookNode:
    print(f"Running {page}\n", end="", flush=True)  # in one piece, since threads share the screen
    cells = [v4.new_code_cell(source) for source in code]
    executed = execute(v4.new_notebook(cells=cells, metadata={"fingerprint": fingerprint(code)}))
    shrink_pictures(executed)
    write_whole(kept_path(page), nbformat.writes(executed))
    return executed


def may_run(env: BuildEnvironment, page: str) -> bool:
    """A draft runs only the pages that it is given."""
    return env.config.run_only is None or page in env.config.run_only


def start_runs(app: Sphinx, env: BuildEnvironment, pages: list[str]) -> None:
    """Run the notebooks that have changed, two at a time, while Sphinx reads the other pages."""
    pool = ThreadPool(2)  # its threads do not outlive Ctrl-C
    KEPT.clear()
    RUNNING.clear()
    for page in pages:
        path = Path(env.doc2path(page))
        if path.suffix != ".ipynb":
            continue
        code = code_of(for_readers(nbformat.read(path, 4)))
        KEPT[page] = kept_run(page, code)
        if KEPT[page] is None and may_run(env, page):
            RUNNING[page] = pool.apply_async(new_run, (page, code))
    pool.close()
    pages.sort(key=lambda page: page in RUNNING)  # Sphinx reads these last


def add_outputs(app: Sphinx, page: str, text: list[str]) -> None:
    """Hand Sphinx a notebook as readers get it. One that has not run keeps its stored text."""
    if page not in KEPT:
        return
    notebook = for_readers(nbformat.reads(text[0], 4))
    try:
        executed = RUNNING[page].get() if page in RUNNING else KEPT[page]
    except CellExecutionError as error:
        logger.warning(str(error), location=page)
        executed = None
    if executed:
        for cell, run in zip(code_cells(notebook), executed.cells):
            cell.update(outputs=run.outputs, execution_count=run.execution_count)
    notebook.metadata.has_run = executed is not None
    text[0] = nbformat.writes(notebook)


def setup(app: Sphinx) -> None:
    app.add_config_value("run_only", None, "env", types=[list, type(None)])
    app.connect("env-before-read-docs", start_runs)
    app.connect("source-read", add_outputs)
