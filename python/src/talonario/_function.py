"""One call into the library."""

from typing import Any

from ._codecs import TEXT, Codec, InvalidValue
from ._library import Status, load_function


class Function[T]:
    def __init__(self, symbol: str, parameters: dict[str, Codec], result: Codec, error: Codec) -> None:
        self.symbol, self.parameters, self.result, self.error = symbol, parameters, result, error
        self.native: Any = self.link_and_call

    def link_and_call(self, *lowered: object) -> Any:
        """Resolves the symbol on the first call, since most functions are never called."""
        ctypes = (codec.ctype for codec in self.parameters.values())
        self.native = load_function(self.symbol, self.result.ctype, *ctypes)
        return self.native(*lowered)

    def __call__(self, *arguments: object) -> T:
        # All are checked before any is lowered, since lowering transfers memory to the library.
        checked = []
        for (name, codec), argument in zip(self.parameters.items(), arguments, strict=True):
            try:
                checked.append((codec, codec.check(argument)))
            except InvalidValue as cause:
                # The core's paths start inside a record: `lines[0].vat`, not `invoice.lines[0].vat`.
                path = cause.path[1:] if cause.path.startswith(".") else name + cause.path
                raise self.build_error("invalid", "unreadable", path, *cause.args) from None
        status = Status()
        returned = self.native(*[codec.lower(plain) for codec, plain in checked], status)
        if status.code == Status.ERROR:
            raise self.error.build(self.error.lift(status.error))
        if status.code:
            message = TEXT.lift(status.error)
            english, spanish = f"the library panicked: {message}", f"la biblioteca falló: {message}"
            raise self.build_error("try_again", "panic", "", english, spanish)
        result: T = self.result.build(self.result.lift(returned))
        return result

    def build_error(self, kind: str, code: str, field: str, english: str, spanish: str) -> Any:
        finding = {"code": code, "severity": "error", "field": field, "english": english, "spanish": spanish}
        return self.error.build({"kind": kind, "findings": [finding]})
