"""The decorators for compiled code, and the cache that spares every run but the first the compiler."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs

F = TypeVar("F", bound=Callable[..., Any])


def _cache_folder() -> str:
    """A folder named after the compiled sources: numba alone does not notice a change in a helper from another file."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    digest = hashlib.sha256(b"".join(source for source in sources if b"\n@helper" in source))
    root = numba.config.CACHE_DIR or platformdirs.user_cache_path("moodvane") / "kernels"
    folder = Path(root) / digest.hexdigest()[:16]
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return tempfile.mkdtemp(prefix="moodvane-")
    return str(folder) if os.access(folder, os.W_OK) else tempfile.mkdtemp(prefix="moodvane-")


_CACHE = _cache_folder()


def kernel(function: F) -> F:
    """Compile a function that Python calls. It releases the GIL and does not check its indices."""
    theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _CACHE
    try:
        return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
    finally:
        numba.config.CACHE_DIR = theirs


def helper(function: F) -> F:
    """Compile a function that kernels call. It may not allocate, so it pays for no reference counting."""
    return cast(F, numba.njit(error_model="numpy", forceinline=True, _nrt=False)(function))
