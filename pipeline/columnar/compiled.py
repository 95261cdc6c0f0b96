"""The decorators for code that numba compiles.

Compiled code does not check its indices, unless the variable `MOODVANE_CHECK_BOUNDS` is set when this module is
imported. Then an index or a `memcpy` outside its array raises IndexError. The tests run in that mode.
"""

import logging
import os
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numba
from numba import types
from numba.core import cgutils, event
from numba.extending import intrinsic

from pipeline.columnar.kernel_cache import KernelCache

F = TypeVar("F", bound=Callable[..., Any])
CHECK_BOUNDS = bool(os.environ.get("MOODVANE_CHECK_BOUNDS") or numba.config.BOUNDSCHECK)


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Logs once that a run is slow because it is compiling. Loading from the cache does not trigger it."""

    def __init__(self) -> None:
        self._first, self._logged = 0.0, False

    def on_start(self, compilation: Any) -> None:
        if not self._logged and compilation.data["dispatcher"].py_func.__module__.startswith("pipeline."):
            self._first = self._first or time.monotonic()
            if time.monotonic() - self._first > 0.5:
                self._logged = True
                logging.getLogger(__name__).info("Compiling for this machine: only a first run takes this long.")

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())


def kernel(function: F) -> F:
    """Compile a function that Python calls, on its first call, and cache it on disk. It releases the GIL."""
    compiled = numba.njit(nogil=True, error_model="numpy", boundscheck=CHECK_BOUNDS)(function)
    compiled._cache = KernelCache(function, "checked" if CHECK_BOUNDS else "unchecked")
    return cast(F, compiled)


def helper(function: F) -> F:
    """Compile a function that is inlined into kernels. It must not allocate: it runs without reference counting."""
    return cast(F, numba.njit(error_model="numpy", forceinline=True, boundscheck=CHECK_BOUNDS, _nrt=False)(function))


def outlined(function: F) -> F:
    """As `helper`, but called rather than inlined: for a large function that is off the hot path."""
    return cast(F, numba.njit(error_model="numpy", boundscheck=CHECK_BOUNDS, _nrt=False)(function))


if TYPE_CHECKING:

    def memcpy(target: Any, at: int, source: Any, start: int, size: int) -> None: ...

else:

    @intrinsic
    def _raw_memcpy(_: Any, target: Any, at: Any, source: Any, start: Any, size: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
            to, of = (context.make_array(signature.args[i])(context, builder, args[i]).data for i in (0, 2))
            cgutils.raw_memcpy(builder, builder.gep(to, [args[1]]), builder.gep(of, [args[3]]), args[4], 1)

        return types.void(target, types.int64, source, types.int64, types.int64), build

    @helper
    def _checked_memcpy(target: Any, at: int, source: Any, start: int, size: int) -> None:
        if size and (min(at, start, size) < 0 or at + size > len(target) or start + size > len(source)):
            raise IndexError("memcpy is out of bounds")
        _raw_memcpy(target, at, source, start, size)

    # Copies bytes between arrays. A slice assignment would check for overlap and may allocate, which costs more.
    memcpy = _checked_memcpy if CHECK_BOUNDS else _raw_memcpy
