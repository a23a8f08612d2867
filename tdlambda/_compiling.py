"""How the inner loops are compiled and cached, and how their arrays lie in memory."""

import hashlib
import mmap
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.extending import register_jitable

_PACKAGE = Path(__file__).parent
_ONE_AT_A_TIME = threading.RLock()
_GAP = 256  # bytes

# A helper stays a plain Python function, and is compiled into each loop that calls it. If one
# that takes arrays passes them on, or ends in an `if`, Numba slowly counts references to them.
helper: Callable[..., Any] = register_jitable(forceinline=True)
# This one may also reorder and fuse its arithmetic, and so add several terms at a time.
summing_helper: Callable[..., Any] = register_jitable(
    forceinline=True, fastmath={"reassoc", "contract"}
)


def on_own_pages(vectors: list[Any]) -> list[Any]:
    """Copies of some vectors, with gaps between them, on pages of memory that hold nothing else.

    Vector instructions want aligned arrays that are not neighbours, and threads that write to
    neighbouring memory slow each other.
    """
    rooms = [(vector.nbytes // _GAP + 2) * _GAP for vector in vectors]
    pages, copies = mmap.mmap(-1, sum(rooms)), []
    for vector, offset in zip(vectors, accumulate(rooms, initial=0)):
        copies.append(np.frombuffer(pages, vector.dtype, len(vector), offset))
        copies[-1][:] = vector
    return copies


def compiled(loop: Callable[..., Any]) -> Any:
    """`numba.njit`, free of the GIL and cached on disk. Compiled code checks no index.

    Numba numbers a function's cached versions with no lock, so two processes can swap them, and it
    misses an edit to another file. Here each version is cached under a name of its own, made from
    the argument types, the processor and the source of all that the function can import.
    """
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy")(loop)
    if dispatcher is loop:  # NUMBA_DISABLE_JIT=1, for stepping through with a debugger
        return loop
    compile_for, source = dispatcher.compile, _digest(Path(loop.__code__.co_filename).parent)

    def compile_under_its_own_name(types: Any) -> Any:
        processor = dispatcher.targetctx.codegen().magic_tuple()
        version = repr((types, processor, numba.__version__, source))
        with _ONE_AT_A_TIME:
            loop.__qualname__ = loop.__name__ + hashlib.sha256(version.encode()).hexdigest()[:20]
            with suppress(RuntimeError):  # there is no folder that can be written
                dispatcher.enable_caching()
            return compile_for(types)

    dispatcher.compile = compile_under_its_own_name
    return dispatcher


@cache
def _digest(folder: Path) -> str:
    """Of the source in a folder of the package, and in the layers below it."""
    layers = (folder, _PACKAGE / "process", _PACKAGE)
    files = [path for layer in layers for path in sorted(layer.glob("*.py"))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
