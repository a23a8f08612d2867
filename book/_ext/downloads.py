"""What a student takes home: the package as a wheel, and one zip of it and all the notebooks."""

import json
import shutil
import subprocess
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from docutils import nodes
from execution import ROOT
from sphinx.application import Sphinx
from sphinx.builders import Builder
from sphinx.util.docutils import SphinxRole

FOLDER = "downloads"  # within the site
VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
WHEEL = f"tdlambda-{VERSION}-py3-none-any.whl"
ZIP = "tdlambda-course.zip"

REQUIREMENTS = f"""\
# In this folder, with Python 3.11 or later, run
#     python -m pip install -r requirements.txt
#     python -m jupyterlab
# The page "Set up" of the course's site has the steps in full.
./{WHEEL}[gymnasium]
jupyterlab>=4
"""


class Link(SphinxRole):
    """{wheel}`words` or {zip}`words`: a link to a file that is made after the pages are."""

    def run(self) -> tuple[list[nodes.Node], list[nodes.system_message]]:
        if self.env.app.builder.format != "html":
            return [nodes.Text(self.text)], []
        file = {"wheel": WHEEL, "zip": ZIP}[self.name]
        to_root = "../" * self.env.docname.count("/")
        return [nodes.reference(text=self.text, refuri=f"{to_root}{FOLDER}/{file}")], []


def build_wheel(folder: Path) -> None:
    """Build from a copy of the package alone, so that nothing else can get into the wheel."""
    with tempfile.TemporaryDirectory() as copy:
        shutil.copytree(ROOT / "tdlambda", Path(copy, "tdlambda"))
        for name in ["pyproject.toml", "README.md"]:
            shutil.copy(ROOT / name, copy)
        options = ["--wheel", "--no-isolation", "--outdir", str(folder)]
        command = [sys.executable, "-m", "build", *options]
        done = subprocess.run(command, cwd=copy, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"the wheel could not be built:\n{done.stdout}{done.stderr}")


def write_zip(site: Path) -> None:
    """Everything in it is taken from the built site, which has no instructor material."""
    with ZipFile(site / FOLDER / ZIP, "w", ZIP_DEFLATED) as bundle:
        bundle.writestr("tdlambda-course/requirements.txt", REQUIREMENTS)
        bundle.write(site / FOLDER / WHEEL, f"tdlambda-course/{WHEEL}")
        for notebook in sorted((site / "notebooks").rglob("*.ipynb")):
            bundle.write(notebook, "tdlambda-course" / notebook.relative_to(site / "notebooks"))
        for handout in sorted(site.glob("_downloads/*/assignment-*.ipynb")):
            bundle.write(handout, f"tdlambda-course/assignments/{handout.name}")


def write_notebooks_as_scripts(site: Path) -> None:
    """A page opened from disk may load a script, but no other file. See _static/download.js."""
    for notebook in site.rglob("*.ipynb"):
        name, content = json.dumps(notebook.name), json.dumps(notebook.read_text("utf-8"))
        Path(f"{notebook}.js").write_text(f"saveNotebook({name}, {content});\n", "utf-8")


def start_downloads(app: Sphinx, builder: Builder) -> None:
    """Build the wheel while the pages are written, and the rest when every notebook is there."""
    if builder.format != "html":
        return
    site = Path(app.outdir)
    is_draft = app.config.run_only is not None
    wheel = None if is_draft else ThreadPoolExecutor(1).submit(build_wheel, site / FOLDER)

    def finish(app: Sphinx, error: Exception | None) -> None:
        if error:
            return
        write_notebooks_as_scripts(site)
        if wheel:
            wheel.result()
            write_zip(site)

    app.connect("build-finished", finish, priority=800)


def setup(app: Sphinx) -> None:
    app.add_role("wheel", Link())
    app.add_role("zip", Link())
    app.connect("write-started", start_downloads)
