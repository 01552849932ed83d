"""A value is converted in two segments: to plain data, and from there to JSON or to UniFFI's bytes."""

import json
from collections.abc import Callable
from io import BytesIO
from typing import Any, Self

from .._library import Buffer, from_buffer, to_buffer


class InvalidValue(Exception):
    """An invalid argument. `args` are the English and Spanish messages, which never quote a secret."""

    path = ""

    def prepend_path(self, segment: str) -> Self:
        self.path = segment + self.path
        return self


def build_type_error(value: object, expected: str) -> InvalidValue:
    actual = "None" if value is None else type(value).__name__
    return InvalidValue(f"expected {expected}, not {actual}", f"se esperaba el tipo {expected}, no {actual}")


class Codec:
    ctype: Any = Buffer

    def check(self, value: Any) -> Any:
        """Validates a caller's value and returns its plain data."""
        raise NotImplementedError

    def build(self, plain: Any) -> Any:
        """Builds the value from the library's plain data, which it may modify."""
        return plain

    def get_builder(self) -> Callable[[Any], Any] | None:
        """Returns `build` for non-null data, or `None` if the plain data is the value."""
        return None if type(self).build is Codec.build else self.build

    def write(self, plain: Any) -> bytes:
        """Serializes in UniFFI's format."""
        raise NotImplementedError

    def read(self, stream: BytesIO) -> Any:
        raise NotImplementedError

    def lower(self, plain: Any) -> Any:
        """Converts to a C function's argument."""
        return to_buffer(self.write(plain))

    def lift(self, returned: Any) -> Any:
        return self.read(BytesIO(from_buffer(returned)))


class Json(Codec):
    """Another codec's values, passed as JSON."""

    encode = json.JSONEncoder(check_circular=False, separators=(",", ":")).encode
    decode = json.JSONDecoder().raw_decode

    def __init__(self, inner: Codec) -> None:
        self.inner = inner

    def check(self, value: Any) -> Any:
        return self.inner.check(value)

    def build(self, plain: Any) -> Any:
        return self.inner.build(plain)

    def lower(self, plain: Any) -> Any:
        return to_buffer(Json.encode(plain).encode())

    def lift(self, returned: Any) -> Any:
        return Json.decode(from_buffer(returned).decode())[0]


class Nothing(Codec):
    ctype = None

    def lift(self, returned: None) -> None:
        return None


NOTHING = Nothing()
