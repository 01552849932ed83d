"""Lists, records, enums and objects."""

import ctypes
import os
from collections.abc import Callable
from enum import StrEnum
from functools import cached_property
from io import BytesIO
from typing import Any

from .._bases import Handle
from .._library import Status, load_function
from .codec import Codec, InvalidValue, build_type_error
from .scalars import BOOL, INT32, INT64, TEXT


class Optional(Codec):
    def __init__(self, inner: Codec) -> None:
        self.inner = inner

    def check(self, value: Any) -> Any:
        return None if value is None else self.inner.check(value)

    def build(self, plain: Any) -> Any:
        return None if plain is None else self.inner.build(plain)

    def get_builder(self) -> Callable[[Any], Any] | None:
        return self.inner.get_builder()

    def write(self, plain: Any) -> bytes:
        return b"\0" if plain is None else b"\1" + self.inner.write(plain)

    def read(self, stream: BytesIO) -> Any:
        return self.inner.read(stream) if BOOL.read(stream) else None


class List(Codec):
    def __init__(self, item: Codec) -> None:
        self.item = item

    def check(self, value: Any) -> list[Any]:
        if not isinstance(value, (list, tuple)):
            raise build_type_error(value, "list")
        plain: list[Any] = []
        if not value:
            return plain
        try:
            plain.extend(map(self.item.check, value))
        except InvalidValue as cause:
            raise cause.prepend_path(f"[{len(plain)}]") from None
        return plain

    def build(self, plain: list[Any]) -> list[Any]:
        return list(map(self.item.build, plain)) if plain else plain

    def write(self, plain: list[Any]) -> bytes:
        return INT32.write(len(plain)) + b"".join(map(self.item.write, plain))

    def read(self, stream: BytesIO) -> list[Any]:
        return [self.item.read(stream) for _ in range(INT32.read(stream))]


class Record(Codec):
    """A dataclass. Its fields are resolved lazily, since they may reference codecs defined later."""

    def __init__(self, cls: type, fields: Callable[[], dict[str, Codec]]) -> None:
        self.cls, self.list_fields = cls, fields

    @cached_property
    def fields(self) -> dict[str, Codec]:
        return self.list_fields()

    @cached_property
    def builders(self) -> list[tuple[str, Callable[[Any], Any]]]:
        return [(name, build) for name, codec in self.fields.items() if (build := codec.get_builder())]

    @cached_property
    def checks(self) -> list[tuple[str, Callable[[Any], Any], bool]]:
        """Each field's name and check, and whether it is required."""
        return [
            (name, codec.inner.check, False) if isinstance(codec, Optional) else (name, codec.check, True)
            for name, codec in self.fields.items()
        ]

    def check(self, value: Any) -> dict[str, Any]:
        if not isinstance(value, self.cls):
            raise build_type_error(value, self.cls.__name__)
        plain = {}
        try:
            for name, check, is_required in self.checks:
                if (item := getattr(value, name)) is not None or is_required:
                    plain[name] = check(item)
        except InvalidValue as cause:
            raise cause.prepend_path(f".{name}") from None
        return plain

    def build(self, plain: dict[str, Any]) -> Any:
        for name, build in self.builders:
            if (item := plain.get(name)) is not None:
                plain[name] = build(item)
        # The JSON may omit a field that is null or false.
        fields = self.fields.items()
        return self.cls(**{name: plain.get(name, False if codec is BOOL else None) for name, codec in fields})

    def write(self, plain: dict[str, Any]) -> bytes:
        return b"".join([codec.write(plain.get(name)) for name, codec in self.fields.items()])

    def read(self, stream: BytesIO) -> dict[str, Any]:
        return {name: codec.read(stream) for name, codec in self.fields.items()}


class StringEnum(Codec):
    """An enum without fields. It accepts the string value, case-insensitively."""

    def __init__(self, cls: type[StrEnum]) -> None:
        self.members = {member.value: member for member in cls}
        self.values = list(self.members)
        self.by_lower_case = {value.lower(): value for value in self.values}

    def check(self, value: Any) -> str:
        if type(value) is str and value in self.members:
            return value
        if canonical := self.by_lower_case.get(TEXT.check(value).strip().lower()):
            return canonical
        actual, expected = repr(value[:60]), ", ".join(self.values)
        raise InvalidValue(f"{actual} is not one of {expected}", f"{actual} no es ninguno de {expected}")

    def build(self, plain: str) -> StrEnum:
        return self.members[plain]

    def write(self, plain: str) -> bytes:
        return INT32.write(self.values.index(plain) + 1)

    def read(self, stream: BytesIO) -> str:
        return self.values[INT32.read(stream) - 1]


class Variants(Codec):
    """An enum with fields: a class for each variant, distinguished in plain data by `kind`."""

    def __init__(self, name: str, variants: dict[str, Record]) -> None:
        self.name, self.variants, self.kinds = name, variants, list(variants)

    def check(self, value: Any) -> dict[str, Any]:
        for kind, variant in self.variants.items():
            if isinstance(value, variant.cls):
                return {"kind": kind, **variant.check(value)}
        raise build_type_error(value, f"{self.name}.…()")

    def build(self, plain: dict[str, Any]) -> Any:
        return self.variants[plain["kind"]].build(plain)

    def write(self, plain: dict[str, Any]) -> bytes:
        return INT32.write(self.kinds.index(plain["kind"]) + 1) + self.variants[plain["kind"]].write(plain)

    def read(self, stream: BytesIO) -> dict[str, Any]:
        kind = self.kinds[INT32.read(stream) - 1]
        return {"kind": kind, **self.variants[kind].read(stream)}


class Object(Codec):
    """An object owned by the library. Each call consumes a reference to it."""

    ctype = ctypes.c_int64

    def __init__(self, cls: type[Handle], clone_symbol: str, free_symbol: str) -> None:
        self.cls = cls
        self.clone = load_function(clone_symbol, self.ctype, self.ctype)
        free = load_function(free_symbol, None, self.ctype)
        # It references no globals, because it may run during module teardown.
        self.free = lambda handle, status=Status: free(handle, status())

    def check(self, value: Any) -> Handle:
        if not isinstance(value, self.cls):
            raise build_type_error(value, self.cls.__name__)
        return value

    def build(self, plain: int) -> Handle:
        value = object.__new__(self.cls)
        value._handle, value._free, value._owner_pid = plain, self.free, os.getpid()
        return value

    def write(self, plain: Handle) -> bytes:
        return INT64.write(self.lower(plain))

    def read(self, stream: BytesIO) -> int:
        return INT64.read(stream)

    def lower(self, plain: Handle) -> Any:
        return self.clone(plain._handle, Status())

    def lift(self, returned: int) -> int:
        return returned
