"""Numbers, text, money and time."""

import ctypes
import os
import re
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from io import BytesIO
from typing import Any

from .._library import from_buffer, to_buffer
from .codec import Codec, InvalidValue, build_type_error

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

# The precision of the library's decimal. UniFFI would reject more digits too, but could not name the field.
_MAX_DIGITS = 28
_PLAIN_DECIMAL = re.compile(r"\s*[+-]?(\d+\.?\d*|\.\d+)\s*", re.ASCII)


class Integer(Codec):
    def __init__(self, ctype: Any) -> None:
        self.ctype, self.size = ctype, ctypes.sizeof(ctype)
        self.limit = 1 << (8 * self.size - 1)

    def check(self, value: Any) -> Any:
        if type(value) is not int:
            if isinstance(value, bool) or not hasattr(value, "__index__"):
                raise build_type_error(value, "int")
            value = value.__index__()
        if not -self.limit <= value < self.limit:
            bounds = f"[{-self.limit}, {self.limit - 1}]"
            raise InvalidValue(f"the integer is outside {bounds}", f"el entero está fuera de {bounds}")
        return value

    def write(self, plain: int) -> bytes:
        return plain.to_bytes(self.size, signed=True)

    def read(self, stream: BytesIO) -> int:
        return int.from_bytes(stream.read(self.size), signed=True)

    def lower(self, plain: int) -> int:
        return plain

    def lift(self, returned: int) -> int:
        return returned


class Boolean(Integer):
    def check(self, value: Any) -> bool:
        if type(value) is not bool:
            raise build_type_error(value, "bool")
        return value

    def build(self, plain: int) -> bool:
        return bool(plain)


class Instant(Integer):
    """Milliseconds in UniFFI's bytes, and text in JSON."""

    def check(self, value: Any) -> int:
        if not isinstance(value, datetime) or value.utcoffset() is None:
            raise build_type_error(value, "datetime (aware)")
        return (value - _EPOCH) // timedelta(milliseconds=1)

    def build(self, plain: int | str) -> datetime:
        if isinstance(plain, str):
            return datetime.fromisoformat(plain)
        return _EPOCH + timedelta(milliseconds=plain)


class Bytes(Codec):
    def check(self, value: Any) -> bytes:
        if not isinstance(value, bytes | bytearray | memoryview):
            raise build_type_error(value, "bytes")
        return bytes(value)

    def write(self, plain: bytes) -> bytes:
        return INT32.write(len(plain)) + plain

    def read(self, stream: BytesIO) -> bytes:
        return stream.read(INT32.read(stream))


class Text(Codec):
    def check(self, value: Any) -> str:
        if not isinstance(value, str):
            raise build_type_error(value, "str")
        if not value.isascii():
            try:
                value.encode()
            except UnicodeEncodeError as error:
                raise InvalidValue(
                    f"character {error.start + 1} is a lone surrogate: the text was decoded wrongly",
                    f"el carácter {error.start + 1} es un sustituto aislado: el texto se decodificó mal",
                ) from None
        return value

    def write(self, plain: str) -> bytes:
        return BYTES.write(plain.encode())

    def read(self, stream: BytesIO) -> str:
        return BYTES.read(stream).decode()

    def lower(self, plain: str) -> Any:
        return to_buffer(plain.encode())

    def lift(self, returned: Any) -> str:
        return from_buffer(returned).decode()


class Path(Text):
    def __init__(self, prefix: str = "") -> None:
        self.prefix = prefix

    def check(self, value: Any) -> str:
        return super().check(self.prefix + os.fsdecode(value) if isinstance(value, os.PathLike) else value)


class Money(Text):
    def check(self, value: Any) -> str:
        amount = value if type(value) is Decimal else self.parse_exact(value)
        text = str(amount)
        if not amount.is_finite():
            raise InvalidValue(f"{text} is not an amount", f"{text} no es un importe")
        if len(text) <= _MAX_DIGITS and "E" not in text and "e" not in text:
            return text
        if abs(amount.adjusted()) <= _MAX_DIGITS:
            text = format(amount, "f")
            if len(text.lstrip("-0").replace(".", "")) <= _MAX_DIGITS:
                return text
        raise InvalidValue(
            f"{text[:60]} has more than {_MAX_DIGITS} digits: round it, and create no Decimal from a float",
            f"{text[:60]} tiene más de {_MAX_DIGITS} dígitos: redondéelo y no cree un Decimal desde un float",
        )

    def parse_exact(self, value: Any) -> Decimal:
        if isinstance(value, str) and not _PLAIN_DECIMAL.fullmatch(value):
            raise InvalidValue(
                f"{value[:60]!r} is not a decimal with a point and no thousands separator, such as 1234.50",
                f"{value[:60]!r} no es un decimal con punto y sin separador de miles, como 1234.50",
            )
        if isinstance(value, (str, Decimal)):
            return Decimal(value)
        if isinstance(value, float):
            raise InvalidValue(
                f'the float {value} is inexact: use Decimal, int or str, such as "1234.50"',
                f'el float {value} es inexacto: use Decimal, int o str, como "1234.50"',
            )
        if isinstance(value, bool) or not hasattr(value, "__index__"):
            raise build_type_error(value, "Decimal | int | str")
        return Decimal(value.__index__())

    def build(self, plain: str) -> Decimal:
        return Decimal(plain)


class Date(Text):
    def check(self, value: Any) -> str:
        if isinstance(value, datetime):
            raise InvalidValue(
                "expected date, not datetime: the day depends on the time zone",
                "se esperaba el tipo date, no datetime: el día depende de la zona horaria",
            )
        if not isinstance(value, date):
            raise build_type_error(value, "date")
        return value.isoformat()

    def build(self, plain: str) -> date:
        return date.fromisoformat(plain)


BOOL = Boolean(ctypes.c_int8)
INT32 = Integer(ctypes.c_int32)
INT64 = Integer(ctypes.c_int64)
INSTANT = Instant(ctypes.c_int64)
BYTES = Bytes()
TEXT = Text()
PATH = Path()
DATABASE = Path("sqlite:")
DECIMAL = Money()
DATE = Date()
