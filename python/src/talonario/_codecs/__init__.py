"""Conversion of each type to and from the library."""

from .codec import NOTHING, Codec, InvalidValue, Json
from .compounds import List, Object, Optional, Record, StringEnum, Variants
from .scalars import BOOL, BYTES, DATABASE, DATE, DECIMAL, INSTANT, INT32, INT64, PATH, TEXT

__all__ = [
    "BOOL",
    "BYTES",
    "DATABASE",
    "DATE",
    "DECIMAL",
    "INSTANT",
    "INT32",
    "INT64",
    "NOTHING",
    "PATH",
    "TEXT",
    "Codec",
    "InvalidValue",
    "Json",
    "List",
    "Object",
    "Optional",
    "Record",
    "StringEnum",
    "Variants",
]  # fmt: skip
