"""Values as the database keeps them: MessagePack, with named fields, so that fields can be added."""

import os
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

Value = TypeVar("Value")


def pack(value: object) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_simplify)


def unpack(data: bytes, kind: type[Value]) -> Value:
    return _decoder(kind).decode(data)  # type: ignore[no-any-return, arg-type]


@cache
def _decoder(kind: type) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(kind, dec_hook=_rebuild)


def _simplify(value: object) -> object:
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    return value.item() if isinstance(value, np.generic) else os.fsencode(value)  # type: ignore[arg-type]


def _rebuild(kind: type, value: Any) -> object:
    if kind is Path:
        return Path(os.fsdecode(value))
    return np.frombuffer(value[2], value[0]).reshape(value[1])
