"""Base classes of the generated objects and exceptions."""

import os
from collections.abc import Callable
from typing import NoReturn, Self

lazy from ._api.talonario import Finding


class TalonarioError(Exception):
    """Why a call failed. Apart from `TryAgain`, a call that fails has recorded nothing.

    An authority's verdict is never an error: authorized, rejected and pending are states of a document.
    """

    __module__ = "talonario"

    findings: list[Finding]
    """The causes, each with a stable code and text in English and Spanish."""

    def __init__(self, findings: list[Finding]) -> None:
        super().__init__(findings)
        self.findings = findings

    def __str__(self) -> str:
        return "; ".join(
            f"{finding.field}: {finding.english} [{finding.code}]".removeprefix(": ")
            for finding in self.findings
        )


class Handle:
    """A reference to an object owned by the library."""

    __slots__ = ("__weakref__", "_free", "_handle", "_owner_pid")
    _free: Callable[[int], None]
    _handle: int
    _owner_pid: int

    def __new__(cls, *_: object, **__: object) -> Self:
        names = (name for name, member in vars(cls).items() if isinstance(member, staticmethod))
        factories = " or ".join(f"{cls.__name__}.{name}" for name in names)
        raise TypeError(f"{cls.__name__} has no constructor: use {factories or 'a method of another object'}")

    def __del__(self, getpid: Callable[[], int] = os.getpid) -> None:
        # A forked child must not free its parent's objects: freeing a sandbox would close the parent's port.
        if self._owner_pid == getpid():
            self._free(self._handle)

    def __repr__(self) -> str:
        return f"<talonario.{type(self).__name__} at {id(self):#x}>"

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, _: object) -> Self:
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"{type(self).__name__} cannot be pickled: create one in each process, or fork")
