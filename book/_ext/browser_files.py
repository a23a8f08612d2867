"""The editor, the charts and Python for the browser: fetched by their pins, and served by the site.

book/practice/web has the pins. What they name is kept in _build/browser until they change.
"""

import hashlib
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from execution import BOOK, BUILD
from sphinx.util import logging

import tdlambda.course

logger = logging.getLogger(__name__)

SOURCES = BOOK / "practice/web"
KEPT = BUILD / "browser"
PINNED = ["package.json", "package-lock.json", "numpy.txt", "editor.js", "charts.js"]
PYODIDE = [
    "pyodide.mjs",
    "pyodide.asm.mjs",
    "pyodide.asm.wasm",
    "pyodide-lock.json",
    "python_stdlib.zip",
]
PLATFORM = ["--platform=pyemscripten_2026_0_wasm32", "--python-version=3.14"]
WITHOUT = "the practice boxes offer their notebooks, and the explorer is a still figure"


def obtain(may_fetch: bool) -> bool:
    """Whether the files are there, after fetching them if need be."""
    pins = [SOURCES / name for name in PINNED]
    contents = [file.read_bytes() for file in [Path(__file__), *pins]]
    digest = hashlib.sha256(repr(contents).encode()).hexdigest()
    record = KEPT / "digest"
    if record.exists() and record.read_text("ascii") == digest:
        return True
    if not may_fetch:
        return False
    if not (npm := shutil.which("npm")):
        print(f"npm was not found, so {WITHOUT}. Install Node.js 20 or later to have them.")
        return False
    print("Fetching the editor, the charts and Python for the browser", flush=True)
    try:
        fetch(npm)
    except subprocess.CalledProcessError as error:
        logger.warning(f"{' '.join(error.cmd)} failed, so {WITHOUT}.\n{error.stderr[-2000:]}")
        return False
    record.write_text(digest, "ascii")
    return True


def fetch(npm: str) -> None:
    """npm and pip each refuse a download whose hash is not the pinned one."""
    shutil.rmtree(KEPT, ignore_errors=True)
    KEPT.mkdir(parents=True)
    for name in PINNED:
        shutil.copy(SOURCES / name, KEPT)
    pip = [sys.executable, "-m", "pip", "download", "--only-binary=:all:", "--no-deps", *PLATFORM]
    for command in [
        [npm, "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline"],
        [npm, "run", "build"],
        [*pip, "--require-hashes", "--requirement=numpy.txt"],
    ]:
        subprocess.run(command, cwd=KEPT, check=True, capture_output=True, encoding="utf-8")
    modules, site = KEPT / "node_modules", KEPT / "site"
    next(KEPT.glob("numpy-*.whl")).rename(site / "numpy.whl")
    for name in PYODIDE:
        shutil.copy(modules / "pyodide" / name, site)
    (site / "licences.txt").write_text(licences_in(modules), "utf-8")


def licences_in(modules: Path) -> str:
    licences = [
        f"{file.parent.relative_to(modules).as_posix()}\n\n{file.read_text('utf-8')}"
        for file in sorted(modules.rglob("LICENSE*"))
    ]
    licences.append("pyodide\n\nMozilla Public License 2.0: https://github.com/pyodide/pyodide")
    return "\n\n\n".join(licences)


def publish(folder: Path) -> None:
    """Copy the files into the site, with the package's own checker."""
    shutil.copytree(KEPT / "site", folder, dirs_exist_ok=True)
    with zipfile.ZipFile(folder / "checker.zip", "w") as archive:
        archive.write(SOURCES / "in_page.py", "in_page.py")
        # Under the package's name, by which the checker tells its own lines from the reader's.
        archive.writestr("tdlambda/__init__.py", "")
        for file in sorted(Path(tdlambda.course.__file__).parent.glob("*.py")):
            archive.write(file, f"tdlambda/course/{file.name}")
