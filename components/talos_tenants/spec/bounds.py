"""The bounds that a setting declares: those that refuse a value, and those that an edition may let pass."""

from collections.abc import Callable, Iterator, Sized
from dataclasses import dataclass, replace
from typing import Any, get_args

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler, PlainValidator
from pydantic.fields import FieldInfo
from pydantic_core import CoreSchema, core_schema

from talos_tenants.spec import units

_SPELLINGS: dict[object, Callable[[int], str]] = {
    units.parse_bytes: units.format_bytes,
    units.parse_millicores: units.format_millicores,
    units.parse_seconds: units.format_seconds,
}
_SCHEMA_KEYS = {
    "array": ("minItems", "maxItems"),
    "object": ("minProperties", "maxProperties"),
    "number": ("minimum", "maximum"),
    "count": ("minimum", "maximum"),
}
"""By a schema's title or type. JSON Schema cannot compare a quantity like 4Gi."""


def _amount(value: Any) -> Any:
    return len(value) if isinstance(value, Sized) else value


@dataclass(frozen=True, slots=True)
class Bounds:
    """Every edition refuses a number, or a length, outside these."""

    least: float | None = None
    most: float | None = None
    above: float | None = None
    spell: Callable[[Any], str] = str

    def _check(self, value: Any) -> Any:
        if value is None:
            return value
        amount, is_a_length = _amount(value), isinstance(value, Sized)
        # Negated, so that a number which is not one fails too.
        if self.above is not None and not amount > self.above:
            raise ValueError(f"must be above {self.spell(self.above)}. Raise it.")
        if self.least is not None and not amount >= self.least:
            if is_a_length:
                raise ValueError(f"holds {amount or 'nothing'}. Give it at least {self.least}.")
            raise ValueError(f"must be at least {self.spell(self.least)}. Raise it.")
        if self.most is not None and not amount <= self.most:
            if is_a_length:
                raise ValueError(f"holds {amount}. Give it at most {self.most}.")
            raise ValueError(f"must be at most {self.spell(self.most)}. Lower it.")
        return value

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_after_validator_function(self._check, handler(source))

    def __get_pydantic_json_schema__(self, schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        result = dict(handler(schema))
        shape = result.get("anyOf", [result])[0]
        keys = _SCHEMA_KEYS.get(shape.get("title") or str(shape.get("type")), ())
        limits = zip(keys, (self.least, self.most), strict=False)
        return result | {key: limit for key, limit in limits if limit is not None}


@dataclass(frozen=True, slots=True)
class Advised:
    """A value outside these deploys today, so it is a doubtful setting and not an invalid one."""

    message: str
    """What such a value does, and what to write."""
    least: int | None = None
    most: int | None = None

    def admits(self, value: Any) -> bool:
        amount = _amount(value)
        return (self.least is None or amount >= self.least) and (self.most is None or amount <= self.most)


def _annotations(annotation: Any) -> Iterator[Any]:
    for argument in get_args(annotation):
        yield argument
        yield from _annotations(argument)


def apply_last(field: FieldInfo) -> None:
    """Pydantic puts a field's constraints before its type's `PlainValidator`, which discards them."""
    if bounds := next((item for item in field.metadata if isinstance(item, Bounds)), None):
        parts = (*field.metadata, *_annotations(field.annotation))
        parsers = [part.func for part in parts if isinstance(part, PlainValidator)]
        spell = next((_SPELLINGS[parser] for parser in parsers if parser in _SPELLINGS), str)
        others = [item for item in field.metadata if item is not bounds]
        field.metadata = [*others, replace(bounds, spell=spell)]
