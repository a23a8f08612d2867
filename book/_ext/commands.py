"""The jobs of `make book`, `serve`, `preview`, `refresh`, `lab` and `pdf`, which need no make."""

import argparse
import gc
import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import webbrowser
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import execution
import nbformat
from execution import BUILD, ROOT
from jupyter_book.sphinx import build_sphinx
from nbformat.sign import NotebookNotary

# A lecture hall may have no network, so JupyterLab must not wait for news or updates.
# labconfig/ turns off its question about news.
LAB_SETTINGS = {"JUPYTER_CONFIG_PATH": str(Path(__file__).resolve().parent)}
LAB = [
    sys.executable,
    "-m",
    "jupyterlab",
    "--LabApp.news_url=",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]

TEX_ADVICE = """\
The PDF needs TeX, and {missing} was not found. Install it with:
  Debian, Ubuntu   sudo apt-get install texlive-xetex texlive-latex-extra \\
                       texlive-fonts-recommended fonts-freefont-otf latexmk
  macOS            MacTeX
  Windows          TeX Live"""

# In LaTeX's log: an error and its next two lines, a lost character, or a reference to nothing.
TEX_FAULT = re.compile(
    r"^(?:! .*\n.*\n.*|Missing character.*|LaTeX Warning: (?:Hyper r|R)eference.*)", re.MULTILINE
)


def build(folder: str, builder: str = "html", run_only: list[str] | None = None) -> bool:
    """Make the book in a folder of _build, and say whether that went without a warning.

    Every page is read afresh, so no number, reference or warning is left from an earlier build.
    """
    shutil.rmtree(BUILD / folder, ignore_errors=True)
    settings = {"external_toc_path": str(ROOT / "_toc.yml"), "latex_individualpages": False}
    if address := os.environ.get("SITE_URL"):  # the publishing workflow sets it
        settings["html_baseurl"] = address
    gc.disable()  # the pages' trees are never garbage, and searching them takes a third of the time
    failure = build_sphinx(
        ROOT,
        BUILD / folder,
        noconfig=True,
        path_config=ROOT / "_config.yml",
        confoverrides=settings | {"run_only": run_only},
        builder=builder,
        freshenv=True,
        quiet=True,
        warningiserror=True,
        keep_going=True,
    )
    gc.freeze()  # or Python would search them after all, as it exits
    gc.enable()
    if isinstance(failure, BaseException):  # Sphinx has explained it
        sys.exit(1)
    return not failure


def book(_: list[str]) -> None:
    """Build the site, running the notebooks that have changed."""
    if not build("html"):
        sys.exit("The site has faults: see the warnings above.")
    print(f"The site is in {BUILD / 'html'}. To open it: make serve")


class SiteHandler(SimpleHTTPRequestHandler):
    # Windows' registry can give these a type that a browser refuses to run.
    extensions_map = {
        ".js": "text/javascript",
        ".mjs": "text/javascript",
        ".wasm": "application/wasm",
    }

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-cache")  # or a rebuild could go unseen
        super().end_headers()

    def log_message(self, *arguments: object) -> None:
        """Be quiet."""


def serve(arguments: list[str]) -> None:
    """Serve the built site to this computer alone, on the given port, and open it in a browser."""
    if not (BUILD / "html/index.html").exists():
        sys.exit("There is no site yet: build it with the job `book`.")
    port = arguments[0] if arguments else "8000"
    handler = partial(SiteHandler, directory=BUILD / "html")
    try:
        server = ThreadingHTTPServer(("127.0.0.1", int(port)), handler)
    except (OSError, OverflowError, ValueError) as error:
        sys.exit(f"Port {port} cannot be used ({error}). Name another: make serve PORT=8001")
    address = f"http://127.0.0.1:{server.server_port}/"
    print(f"The site is at {address} until you press Ctrl-C.", flush=True)
    webbrowser.open(address)
    with server, suppress(KeyboardInterrupt):
        server.serve_forever()


def preview(pages: list[str]) -> None:
    """Build a draft of the site, running no notebook but those given."""
    known = [path.resolve() for path in execution.executed_pages()]
    paths = [Path(page).resolve() for page in pages]
    for path in paths:
        if path not in known:
            sys.exit(f"{path} is not one of the book's notebooks")
    names = [path.relative_to(ROOT).with_suffix("").as_posix() for path in paths]
    clean = build("preview", run_only=names)
    for name in names or ["index"]:
        print("The draft is", BUILD / "preview" / f"{name}.html")
    if not clean:
        sys.exit("The draft has faults: see the warnings above.")


def refresh(pages: list[str]) -> None:
    """Run the given notebooks, or all of them, and store their text outputs."""
    for page in map(Path, pages or execution.executed_pages()):
        if not page.is_file():
            sys.exit(f"There is no notebook {page}. Give its path from the top of the repository.")
        print("Refreshing", page.name, flush=True)
        execution.refresh(page)


def lab(options: list[str]) -> None:
    """Make the readers' notebooks without running any, and open them in JupyterLab."""
    print("Copying the notebooks to lab/", flush=True)
    build("preview", run_only=[])  # a warning is no reason to keep a class waiting
    copy_notebooks(BUILD / "preview/notebooks", ROOT / "lab")
    open_lab(ROOT / "lab", options)


def open_lab(folder: Path, options: list[str]) -> None:
    """Ctrl-C reaches Jupyter too, which asks before it shuts down. So wait for its answer."""
    signal.signal(signal.SIGINT, lambda number, frame: None)
    sys.exit(subprocess.call([*LAB, *options], cwd=folder, env=os.environ | LAB_SETTINGS))


def copy_notebooks(built: Path, folder: Path) -> None:
    """Copy and trust each notebook, but never over one that has changed since it was copied."""
    folder.mkdir(exist_ok=True)
    record = folder / ".copied.json"  # the digest of each notebook, as it was copied
    copied = json.loads(record.read_text("utf-8")) if record.exists() else {}
    for source in sorted(built.rglob("*.ipynb")):
        name = source.relative_to(built).as_posix()
        notebook = nbformat.read(source, 4)
        notebook.cells = [cell for cell in notebook.cells if not execution.has_tag(cell, "install")]
        content = nbformat.writes(notebook).encode()
        copy = folder / name
        was_edited = copy.exists() and _digest(copy.read_bytes()) != copied.get(name)
        if was_edited:
            book_has_changed = _digest(content) != copied.get(name)
            if book_has_changed:
                print(f"Keeping your changes to {copy}. Delete it to get the book's newer version.")
            continue
        copy.parent.mkdir(exist_ok=True)
        copy.write_bytes(content)
        copied[name] = _digest(content)
        NotebookNotary().sign(notebook)  # or its sliders would wait for a kernel
    record.write_text(json.dumps(copied), "utf-8")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def check_tex() -> None:
    """Say what to install if TeX is missing."""
    for program in ["xelatex", "latexmk", "kpsewhich"]:
        if not shutil.which(program):
            sys.exit(TEX_ADVICE.format(missing=program))
    for name in ["framed.sty", "FreeSerif.otf"]:
        if subprocess.run(["kpsewhich", name], capture_output=True).returncode:
            sys.exit(TEX_ADVICE.format(missing=name))


def pdf(_: list[str]) -> None:
    """Typeset the book as _build/latex/tdlambda.pdf. A lost character or reference is an error."""
    check_tex()
    if not build("latex", builder="latex"):
        sys.exit("The book has faults: see the warnings above.")
    folder = BUILD / "latex"
    latexmk = ["latexmk", "-g", "-pdfxe", "-interaction=nonstopmode", "-halt-on-error", "tdlambda"]
    failed = subprocess.run(latexmk, cwd=folder, capture_output=True).returncode
    log = folder / "tdlambda.log"
    faults = TEX_FAULT.findall(log.read_text("utf-8", errors="replace"))
    if failed or faults:
        distinct = dict.fromkeys(faults)
        sys.exit("\n".join([*distinct, f"LaTeX found faults: see {log}"]))
    print("The PDF is", folder / "tdlambda.pdf")


if __name__ == "__main__":
    jobs = {job.__name__: job for job in [book, serve, preview, refresh, lab, pdf]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    given = parser.parse_args()
    jobs[given.job](given.arguments)
