"""The container: an uncompressed zip of model.json and .npy arrays, which `numpy.load` opens."""

import io
import json
import os
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import ZipFile, ZipInfo

import numpy as np
from numpy.lib import format as npy

from .._files import atomic_write

FORMAT = "symsom model"
VERSION = 2
MANIFEST = "model.json"
MAX_MANIFEST_BYTES = 2**26

Arrays = dict[str, np.ndarray]
Record = dict[str, Any]  # of JSON


class RefusalError(ValueError):
    """The file cannot be loaded, though it may be whole."""


def write_archive(path: str | os.PathLike[str], manifest: Record, arrays: Arrays) -> None:
    text = json.dumps({"format": FORMAT, "version": VERSION} | manifest, indent=1, allow_nan=False)
    if len(text) > MAX_MANIFEST_BYTES:
        raise ValueError(f"the names and categories take over {MAX_MANIFEST_BYTES:,} bytes")
    # A bare ZipInfo has a fixed date, so one model always gives the same bytes.
    with atomic_write(path) as draft, ZipFile(draft, "w") as archive:
        archive.writestr(ZipInfo(MANIFEST), text)
        for name, array in arrays.items():
            with archive.open(ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                npy.write_array(member, np.ascontiguousarray(array), (1, 0), allow_pickle=False)


def read_archive(stream: BinaryIO) -> tuple[Record, Arrays]:
    foreign = RefusalError("it is not a model written by symsom.save")
    if stream.read(4) != b"PK\3\4":
        raise foreign
    size = stream.seek(0, io.SEEK_END)
    with ZipFile(stream) as archive:
        if MANIFEST not in archive.namelist():
            raise foreign
        members = archive.infolist()
        if any(m.compress_type for m in members) or sum(m.file_size for m in members) > size:
            raise RefusalError("it is compressed, or claims to hold more than its own size")
        if archive.getinfo(MANIFEST).file_size > MAX_MANIFEST_BYTES:
            raise RefusalError(f"its {MANIFEST} is over the limit of {MAX_MANIFEST_BYTES:,} bytes")
        manifest = json.loads(archive.read(MANIFEST))
        if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
            raise foreign
        if manifest["version"] > VERSION:
            raise RefusalError(
                f"it has format {manifest['version']}, which is newer than format {VERSION} that "
                "this symsom reads: upgrade symsom"
            )
        names = [name for name in archive.namelist() if name.endswith(".npy")]
        return manifest, {Path(name).stem: _array(archive.read(name)) for name in names}


def _array(data: bytes) -> np.ndarray:
    """Unlike `numpy.load`, allocate what the bytes hold, and not what their header claims."""
    stream = io.BytesIO(data)
    npy.read_magic(stream)
    shape, fortran_order, dtype = npy.read_array_header_1_0(stream)
    if fortran_order or dtype.kind not in "fiub":
        raise ValueError(f"an array is not of numbers in row order, but {dtype}")
    array = np.frombuffer(data, dtype, offset=stream.tell()).reshape(shape)
    return array.astype(dtype.newbyteorder("="))


def take(arrays: Arrays, name: str, *shapes: tuple[int | None, ...], dtype: Any = float) -> Any:
    """Return a finite array of one of these shapes, in which None is any length but 0.

    The kernels trust shapes, so every array that reaches them comes through here.
    """
    array = arrays[name]

    def fits(shape: tuple[int | None, ...]) -> bool:
        return len(shape) == array.ndim and all(
            length == wanted or (wanted is None and length)
            for length, wanted in zip(array.shape, shape, strict=True)
        )

    if array.dtype != dtype or not any(map(fits, shapes)):
        raise ValueError(f"{name} is {array.dtype} of shape {array.shape}, against {shapes[0]}")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} is not finite")
    return array
