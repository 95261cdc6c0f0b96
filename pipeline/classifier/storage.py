"""The model file: safetensors arrays, with a manifest that holds the format version and a checksum."""

import os
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from pipeline.errors import InputError, ModelError
from pipeline.system.atomic_file import atomic_file

Arrays = Mapping[str, NDArray[Any]]


class Kind(NamedTuple):
    name: str
    format: int  # the version that is written
    older: tuple[int, ...] = ()  # formats that are read too


SENTIMENT = Kind("sentiment", 3, (2,))  # raise the format with any change to what a key, a slot or a term means


class _Version(msgspec.Struct, omit_defaults=True):
    format: int
    kind: str = SENTIMENT.name


class _Manifest(_Version, kw_only=True):
    name: str
    checksum: int


def checksum(name: str, arrays: Arrays) -> int:
    """CRC-32 of the name and of every array's name, type, shape and content."""
    crc = zlib.crc32(name.encode())
    for key, array in sorted(arrays.items()):
        crc = zlib.crc32(array.data, zlib.crc32(f"{key}{array.dtype.str}{array.shape}".encode(), crc))
    return crc


def as_array(text: str) -> NDArray[np.uint8]:
    return np.frombuffer(text.encode(), np.uint8)


def text_of(arrays: Arrays, key: str) -> str:
    """What `as_array` stored under the key; empty if the key is missing."""
    return arrays[key].tobytes().decode(errors="replace") if key in arrays else ""


def write(path: Path, name: str, arrays: Arrays, kind: Kind = SENTIMENT) -> None:
    """Replace `path` in one step, so that a reader finds the old file or the new. Raises ModelError."""
    manifest = msgspec.json.encode(
        _Manifest(kind.format, kind.name, name=name, checksum=checksum(name, arrays))
    ).decode()
    try:
        with atomic_file(path, durable=True) as file:
            file.write(safetensors.numpy.save(dict(arrays), {"moodvane": manifest}))
    except (OSError, InputError) as error:
        raise ModelError(f"cannot write the model {path}: {(error.__context__ or error).args[-1]}") from None


def kind_of(path: Path) -> str | None:
    """The name of a file's kind; None if `read` would say why it has none."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            return msgspec.json.decode((file.metadata() or {}).get("moodvane", ""), type=_Version).kind
    except (OSError, safetensors.SafetensorError, msgspec.DecodeError):
        return None


def read(path: Path, kind: Kind = SENTIMENT) -> tuple[str, Arrays]:
    """The name and the arrays, as they were written. Raises ModelError."""
    if not path.is_file():
        raise ModelError(f"cannot read the model {path}: {'not a file' if path.exists() else 'no such file'}")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            manifest = (file.metadata() or {}).get("moodvane")
            if manifest is None:
                raise ModelError(f"{path} is not a Moodvane model; make one with `moodvane train`")
            about = msgspec.json.decode(manifest, type=_Version)
            if about.kind != kind.name:
                raise ModelError(
                    f"{path} is a model of kind {about.kind!r}, and one of kind {kind.name!r} is needed here"
                )
            if (version := about.format) not in (kind.format, *kind.older):
                remedy = "upgrade Moodvane" if version > kind.format else "train it again"
                raise ModelError(
                    f"the model {path} has format {version}, and this release reads {kind.format}; {remedy}"
                )
            stated = msgspec.json.decode(manifest, type=_Manifest)
            arrays = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
    except OSError as error:
        cause = (error.strerror or error) if os.access(path, os.R_OK) else "permission denied"
        raise ModelError(f"cannot read the model {path}: {cause}") from None
    except (safetensors.SafetensorError, msgspec.DecodeError, TypeError, ValueError, AttributeError):
        raise ModelError(f"{path} is damaged, cut off or not a Moodvane model") from None
    if checksum(stated.name, arrays) != stated.checksum:
        raise ModelError(f"the model {path} is damaged: its checksum does not match")
    return stated.name, arrays
