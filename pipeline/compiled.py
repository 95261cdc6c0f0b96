"""The decorators for compiled code, and the cache that spares every run but the first the compiler."""

import functools
import hashlib
import logging
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numba
import platformdirs
from numba import types
from numba.core import cgutils, event
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])


class _Notice(event.Listener):  # type: ignore[misc]
    """Logs once that a run is slow because it is compiling. Loading from the cache is no such event."""

    def __init__(self) -> None:
        self._first, self._given = 0.0, False

    def on_start(self, happening: Any) -> None:
        if not self._given and happening.data["dispatcher"].py_func.__module__.startswith("pipeline."):
            self._first = self._first or time.monotonic()
            if time.monotonic() - self._first > 0.5:
                self._given = True
                logging.getLogger(__name__).info("Compiling for this machine: only a first run takes this long.")

    def on_end(self, happening: Any) -> None:
        pass


event.register("numba:compile", _Notice())


@functools.cache
def _cache_root() -> Path:
    root = Path(numba.config.CACHE_DIR or platformdirs.user_cache_path("moodvane") / "kernels")
    try:
        root.mkdir(parents=True, exist_ok=True)
    except OSError:
        return Path(tempfile.mkdtemp(prefix="moodvane-"))
    return root if os.access(root, os.W_OK) else Path(tempfile.mkdtemp(prefix="moodvane-"))


@functools.cache
def _digest(module: str) -> str:
    """A hash of a module and of those whose compiled functions it imports: numba alone misses a change in the latter."""
    names = vars(sys.modules[module])
    imported = {
        value.py_func.__module__ for value in names.values() if isinstance(value, numba.core.dispatcher.Dispatcher)
    }
    others = "".join(_digest(name) for name in sorted(imported - {module}))
    return hashlib.sha256(Path(names["__file__"]).read_bytes() + others.encode()).hexdigest()[:16]


def kernel(function: F) -> F:
    """Compile a function that Python calls. It releases the GIL and does not check its indices."""
    theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(_cache_root() / _digest(function.__module__))
    try:
        return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
    finally:
        numba.config.CACHE_DIR = theirs


def helper(function: F) -> F:
    """Compile a function that kernels call, imported by its name. It may not allocate, so it counts no references."""
    return cast(F, numba.njit(error_model="numpy", forceinline=True, _nrt=False)(function))


if TYPE_CHECKING:

    def memcpy(target: Any, at: int, source: Any, start: int, size: int) -> None: ...

else:

    @intrinsic
    def memcpy(_: Any, target: Any, at: Any, source: Any, start: Any, size: Any) -> Any:
        """A slice assignment checks for overlap and may allocate, which costs more than a short copy."""

        def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
            to, of = (context.make_array(signature.args[i])(context, builder, args[i]).data for i in (0, 2))
            cgutils.raw_memcpy(builder, builder.gep(to, [args[1]]), builder.gep(of, [args[3]]), args[4], 1)

        return types.void(target, types.int64, source, types.int64, types.int64), build
