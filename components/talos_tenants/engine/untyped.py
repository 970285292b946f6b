"""Lets an argument be any map, while mypy still checks the keys of a dict literal.

mypy reads a literal as the TypedDict in the argument's union. If a key does not fit, it reads the literal
as a plain dict, and takes the type of the values from `_CheckedLiteral`, which no value has. A variable
has its type already, and passes as `Sized`. tests/offline/test_typed_arguments.py holds both.
"""

from collections.abc import Awaitable, Hashable, Sized
from typing import Any, ClassVar, Protocol, TypeAlias, final


@final
class UnknownOrMissingKey:
    """Never made. mypy names it when a key of a literal is unknown or missing, at any depth."""


class _CheckedLiteral(Protocol):
    # As in dict. Without it this would be Hashable, and mypy would drop it from the union below.
    __hash__: ClassVar[None]  # type: ignore[assignment]

    def __getitem__(self, key: str, /) -> UnknownOrMissingKey: ...


UntypedMap: TypeAlias = _CheckedLiteral | Sized
"""A map that is not written in place."""
UntypedSection: TypeAlias = UntypedMap | Hashable | Awaitable[Any]
"""Also an Output, None, or an `object` such as an entry of an unannotated dict."""


def plain(settings: Any) -> dict[str, Any]:
    """Pulumi looks for outputs only in a real dict."""
    return dict(settings)
