"""Records that behave as dataclasses, and import that slow module only when they are introspected."""

from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Self, dataclass_transform
lazy import dataclasses


class _NewList:
    def __repr__(self) -> str:
        return "[]"


NEW_LIST: Any = _NewList()


class Record:
    """A dataclass's `repr`, `==` and `copy.replace`."""

    __slots__ = ()
    if TYPE_CHECKING:
        __dataclass_fields__: ClassVar[dict[str, Any]]

    def __repr__(self) -> str:
        names = (name for name, field in self.__dataclass_fields__.items() if field.repr)
        return f"{type(self).__name__}({', '.join(f'{name}={getattr(self, name)!r}' for name in names)})"

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self):
            return NotImplemented
        names = (name for name, field in self.__dataclass_fields__.items() if field.compare)
        return all(getattr(self, name) == getattr(other, name) for name in names)

    def __replace__(self, /, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)


@dataclass_transform(kw_only_default=True)
def as_dataclass[R: type[Record]](cls: R) -> R:
    for name in ("__dataclass_fields__", "__dataclass_params__"):
        setattr(cls, name, _LazyDataclassAttribute(cls, name))
    return cls


class _LazyDataclassAttribute:
    def __init__(self, cls: type, name: str) -> None:
        self.cls, self.name = cls, name

    def __get__(self, *_: object) -> Any:
        return getattr(_build_dataclass(self.cls), self.name)


@cache
def _build_dataclass(cls: Any) -> type:
    """Builds a real dataclass with the same fields."""

    def build_field(name: str) -> Any:
        # The generator sets both attributes.
        options: dict[str, Any] = {
            "repr": name not in getattr(cls, "_secret_fields", ()),
            "compare": name not in getattr(cls, "_uncompared_fields", ()),
        }
        if name in (defaults := cls.__init__.__kwdefaults__ or {}):
            default = defaults[name]
            options |= {"default_factory": list} if default is NEW_LIST else {"default": default}
        return dataclasses.field(**options)

    fields = [(name, annotation, build_field(name)) for name, annotation in cls.__annotations__.items()]
    return dataclasses.make_dataclass(cls.__name__, fields, kw_only=True, slots=True)
