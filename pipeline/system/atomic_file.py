"""Output files, which appear whole or not at all."""

import contextlib
import io
import os
import secrets
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from pipeline.errors import InputError

TEMPORARY = "a temporary file (TMPDIR chooses the folder)"


@contextlib.contextmanager
def naming_errors(name: object) -> Iterator[None]:
    """Name the file in an OSError that names none, as that of a full disk does not."""
    try:
        yield
    except OSError as error:
        error.filename = error.filename or str(name)
        raise


class _NamedFile(io.FileIO):
    def __init__(self, path: Path, mode: str, shown: Path) -> None:
        super().__init__(path, mode)
        self._shown = shown

    def write(self, data: Any) -> int:
        with naming_errors(self._shown):
            return super().write(data)


@contextlib.contextmanager
def atomic_file(path: Path, inputs: Collection[Path] = (), *, durable: bool = False) -> Iterator[BinaryIO]:
    """A file to write, which replaces `path` only if the block succeeds. With `durable` it is synced to disk first.

    Raises InputError on entry if `path` cannot be written, or is one of `inputs`.
    """
    if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        raise InputError(f"{path} is the input: give the output another name")
    if path.exists() and any(other.is_dir() and path.resolve().is_relative_to(other.resolve()) for other in inputs):
        raise InputError(f"{path} is a file of the input's folder: give the output another name")
    if path.exists() and not path.is_file():  # a device or a pipe cannot be replaced
        with io.BufferedWriter(_NamedFile(path, "w", path)) as file:
            yield file
        return
    target = path.resolve()
    draft = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.part")
    try:
        file = io.BufferedWriter(_NamedFile(draft, "x", path))
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    try:
        with file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            if durable:
                os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
