"""Keeps compiled kernels on disk, so that only a first run waits for the compiler.

numba's own cache notices only a change in the kernel's file, and trusts what it reads. This one also notices a change
in any helper or constant that the kernel uses, and compiles again if a file is damaged.
"""

import atexit
import contextlib
import functools
import hashlib
import os
import pickle
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
import platformdirs
from numba.core import caching, serialize


def _lasting_folder() -> Path:
    """`NUMBA_CACHE_DIR` or the user's cache folder."""
    return Path(numba.config.CACHE_DIR or platformdirs.user_cache_path("moodvane") / "kernels").absolute()


@functools.cache
def _folder() -> Path:
    """numba uses only a folder that it can write to. For one that is read-only, as in a container, a temporary folder of
    links stands in.
    """
    folder = _lasting_folder()
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if os.access(folder, os.W_OK):
        return folder
    links = Path(tempfile.mkdtemp(prefix="moodvane-"))
    atexit.register(shutil.rmtree, links, ignore_errors=True)
    with contextlib.suppress(OSError):
        for file in folder.rglob("*.nb?"):
            (link := links / file.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(file)
    return links


def _dependencies(value: Any, seen: set[int]) -> Iterator[bytes]:
    """The bytecode of a function, and the code or value of every global that it reaches."""
    value = getattr(value, "py_func", None) or getattr(value, "_defn", value)  # a compiled function; an intrinsic
    if isinstance(value, FunctionType):
        if id(value) not in seen and value.__globals__["__name__"].partition(".")[0] not in ("numba", "numpy"):
            seen.add(id(value))
            yield from _code_dependencies(value.__code__, value.__globals__, seen)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype}{value.shape}".encode() + value.tobytes()
    elif isinstance(value, tuple):
        yield from (part for item in value for part in _dependencies(item, seen))
    elif isinstance(value, int | float | str | bytes | np.generic | np.dtype):
        yield repr(value).encode()
    else:
        yield repr(getattr(value, "_fields", None)).encode()  # the layout of a named tuple


def _code_dependencies(code: CodeType, namespace: dict[str, Any], seen: set[int]) -> Iterator[bytes]:
    yield code.co_code + " ".join(code.co_names).encode()
    for constant in code.co_consts:
        nested = isinstance(constant, CodeType)
        yield from _code_dependencies(constant, namespace, seen) if nested else _dependencies(constant, seen)
    for value in (namespace[name] for name in code.co_names if name in namespace):
        members = [vars(value).get(name) for name in code.co_names] if isinstance(value, ModuleType) else [value]
        yield from _dependencies(tuple(member for member in members if member is not None), seen)


class _Checksummed(caching.CompileResultCacheImpl):  # type: ignore[misc]
    """Damaged machine code would crash the process, so it is checked before it is loaded."""

    def reduce(self, compiled: Any) -> tuple[int, bytes]:
        payload = serialize.dumps(super().reduce(compiled))
        return zlib.crc32(payload), payload

    def rebuild(self, context: Any, stored: tuple[int, bytes]) -> Any:
        checksum, payload = stored
        if zlib.crc32(payload) != checksum:
            raise ValueError("the cached kernel is damaged")
        return super().rebuild(context, pickle.loads(payload))


class KernelCache(caching.FunctionCache):  # type: ignore[misc]
    """Each `variant` of a kernel, such as the one with bounds checks, has a folder of its own."""

    _impl_class = _Checksummed
    has_grown = False  # whether this process has saved a kernel where the next one will find it

    def __init__(self, function: Any, variant: str) -> None:
        users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(_folder() / variant)
        try:
            super().__init__(function)
        finally:
            numba.config.CACHE_DIR = users_folder

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        digest = hashlib.sha256(b"\0".join(_dependencies(self._py_func, set()))).hexdigest()
        return super()._index_key(signature, codegen), digest

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Returns None, upon which numba compiles, if the cache lacks the kernel or cannot be read."""
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling damaged bytes may raise anything
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk only means compiling again next time
            super().save_overload(signature, compiled)
            KernelCache.has_grown = _folder() == _lasting_folder()
