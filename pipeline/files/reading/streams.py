"""A file's bytes: decompressed, and in blocks of whole lines of UTF-8."""

import codecs
import contextlib
import gzip
import io
import os
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath
from typing import IO, Any, BinaryIO

from pipeline.errors import InputError

STANDARD_INPUT = Path("-")
BLOCK = 1 << 20
MAX_WHOLE_BYTES = 128 << 20
_LONGEST_LINE = 4 << 20  # a longer line is truncated: it is a bad row either way
_ZSTD = (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")
PACKED = (".gz", ".gzip", ".zst", ".zstd")


class InputFile:
    """`head` is the start of the content. `done` is the share of a file that has been read."""

    def __init__(
        self, path: PurePath, stack: contextlib.ExitStack, opener: Callable[[], IO[bytes]] | None = None
    ) -> None:
        """With an `opener`, `path` is a file's place in a zip or a folder."""
        self.live = path == STANDARD_INPUT
        self.name = "stdin" if self.live else str(path) if opener else path.name
        self.origin = f"{self.name}:"
        self.suffix = (path.with_suffix("") if path.suffix.lower() in PACKED else path).suffix.lower()
        try:
            raw: Any = (
                sys.stdin.buffer if self.live else stack.enter_context(opener() if opener else Path(path).open("rb"))  # noqa: SIM115
            )
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        self._raw = self._file = raw = raw if hasattr(raw, "peek") else io.BufferedReader(raw)
        self.size = 0 if self.live or opener or not Path(path).is_file() else os.fstat(raw.fileno()).st_size
        self.done = 0.0
        self._damage: tuple[type[Exception], ...] = (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error)
        self._loaded: BinaryIO | None = None
        with self._reporting_damage():
            start = raw.peek(4)
        if start.startswith(b"\x1f\x8b"):
            self._file = stack.enter_context(gzip.GzipFile(fileobj=raw))
        elif start.startswith(_ZSTD):
            if sys.version_info >= (3, 14):
                from compression import zstd
            else:
                from backports import zstd
            self._damage += (zstd.ZstdError,)
            self._file = stack.enter_context(
                zstd.ZstdFile(raw, options={zstd.DecompressionParameter.window_log_max: 31})
            )
        self.head = block = self._read()
        while self.live and block and b"\n" not in self.head.lstrip() and len(self.head) < BLOCK:
            self.head += (block := self._read())

    @contextlib.contextmanager
    def _reporting_damage(self) -> Iterator[None]:
        try:
            yield
        except self._damage as error:
            raise InputError(f"{self.name} is damaged or cut off: {error}") from None

    def _read(self) -> bytes:
        with self._reporting_damage():
            block: bytes = self._file.read1(BLOCK) if self.live else self._file.read(BLOCK)
        self.done = self._raw.tell() / self.size if self.size else 0
        return block

    def widen_head(self) -> None:
        """Wait for more of standard input."""
        block = self.head
        while block and len(self.head) < BLOCK:
            self.head += (block := self._read())

    def blocks(self, encoding: str = "utf-8") -> Iterator[bytes]:
        """The content as blocks of UTF-8. Undecodable bytes stay invalid, so that they spoil only their own row."""
        recode = codecs.lookup(encoding).name not in ("utf-8", "utf-8-sig")
        decoder = codecs.getincrementaldecoder(encoding)("surrogateescape")
        block = self.head.removeprefix(codecs.BOM_UTF8)
        try:
            while block:
                yield decoder.decode(block).encode(errors="surrogateescape") if recode else block
                block = self._read()
            yield decoder.decode(b"", True).encode(errors="surrogateescape")
        except UnicodeError:
            raise InputError(
                f"{self.name} is cut off, or is not {encoding}: name its encoding with --encoding"
            ) from None

    def lines(self, encoding: str) -> Iterator[bytes]:
        """The content as blocks of whole lines."""
        rest = b""
        for block in self.blocks(encoding):
            if end := block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1:
                yield rest + block[:end]
                rest = b""
            rest = (rest + block[end:])[:_LONGEST_LINE]
        if rest:
            yield rest + b"\n"

    def whole(self, remedy: str, encoding: str = "utf-8") -> bytearray:
        data = bytearray()
        for block in self.blocks(encoding):
            data += block
            if max(self.size, len(data)) > MAX_WHOLE_BYTES:
                raise InputError(f"{self.name} must be loaded whole, and is over {MAX_WHOLE_BYTES >> 20} MiB: {remedy}")
        return data

    def seekable(self) -> BinaryIO:
        if not self.size or self._file is not self._raw:
            self._loaded = self._loaded or io.BytesIO(self.whole("give it as an uncompressed file"))
            return self._loaded
        file: BinaryIO = self._raw
        file.seek(0)
        return file
