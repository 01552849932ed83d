"""The native library, and UniFFI's calling convention. ctypes releases the GIL for each call."""

import ctypes
import os
import sys
from typing import Any

_FILE_NAME = {"win32": "talonario.dll", "darwin": "libtalonario.dylib"}.get(sys.platform, "libtalonario.so")
_LIBRARY = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "_api", _FILE_NAME))


class Buffer(ctypes.Structure):
    """Bytes that the library allocated. The receiver frees them."""

    _fields_ = (("capacity", ctypes.c_uint64), ("size", ctypes.c_uint64), ("data", ctypes.c_void_p))


class Status(ctypes.Structure):
    """UniFFI's `RustCallStatus`."""

    ERROR = 1

    _fields_ = (("code", ctypes.c_int8), ("error", Buffer))


class _ForeignBytes(ctypes.Structure):
    _fields_ = (("size", ctypes.c_int32), ("data", ctypes.c_char_p))


def load_function(symbol: str, result: Any, *parameters: Any) -> Any:
    """Loads one of UniFFI's functions, all of which take a `Status` last."""
    function = _LIBRARY[symbol]
    function.restype, function.argtypes = result, (*parameters, ctypes.POINTER(Status))
    return function


_copy_bytes = load_function("ffi_talonario_rustbuffer_from_bytes", Buffer, _ForeignBytes)
_free_buffer = load_function("ffi_talonario_rustbuffer_free", None, Buffer)


def to_buffer(data: bytes) -> Any:
    if len(data) >= 2**31:
        raise MemoryError(f"an argument has {len(data)} bytes, and the limit is 2 GiB")
    return _copy_bytes(_ForeignBytes(len(data), data), Status())


def from_buffer(buffer: Buffer) -> bytes:
    data = ctypes.string_at(buffer.data, buffer.size)
    _free_buffer(buffer, Status())
    return data
