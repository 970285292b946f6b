"""The backends by type, and the tagged unions over their models."""

from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, GetJsonSchemaHandler, PlainValidator, ValidationError
from pydantic_core import PydanticCustomError

from talos_tenants.backends.models import BackendSettings, Grant, Location
from talos_tenants.spec.fields import Model
from talos_tenants.spec.problems import listing, suggestion

if TYPE_CHECKING:
    from talos_tenants.backends.contract import Backend

ENTRY_POINTS = "talos_tenants.backends"

# By module, so that a stack pays only for the backends that it uses.
_BUILT_IN = {
    "kubevirt-talos": "kubevirt",
    "cloud-talos-hetzner": "hetzner",
    "cloud-talos-azure": "azure",
    "cloud-talos-aws": "aws",
    "cloud-talos-gcp": "gcp",
    "metal-talos": "metal",
}
_registered: dict[str, "Backend[Any]"] = {}


def register(backend: "Backend[Any]") -> None:
    """Adds a backend to this process. An installed package uses an entry point instead."""
    _registered[backend.type] = backend


@cache
def _installed() -> dict[str, Callable[[], "Backend[Any]"]]:
    from importlib.metadata import entry_points

    return {entry.name: entry.load for entry in entry_points(group=ENTRY_POINTS)}


def types() -> list[str]:
    return list({**_BUILT_IN, **_installed(), **_registered})


def backend_of(kind: str) -> "Backend[Any]":
    if kind not in _registered:
        if kind in _BUILT_IN:
            register(import_module(f"talos_tenants.backends.{_BUILT_IN[kind]}").BACKEND)
        elif kind in _installed():
            register(_installed()[kind]())
        else:
            raise ValueError(f"unknown backend {kind}. {suggestion(kind, types())}")
    return _registered[kind]


def models(part: Literal["settings", "location", "grant"]) -> Iterator[tuple[str, type[Model]]]:
    for kind in types():
        if model := getattr(backend_of(kind), part):
            yield kind, model


def _at(key: str, message: str) -> ValidationError:
    error = PydanticCustomError("unknown", "{message}", {"message": message})
    return ValidationError.from_exception_data("backend", [{"type": error, "loc": (key,), "input": None}])


class _Tagged:
    """Picks the model by `type`, and gives JSON Schema one branch per backend."""

    def __init__(self, part: Literal["settings", "location"]) -> None:
        self.part: Literal["settings", "location"] = part

    def validate(self, value: Any) -> Any:
        if isinstance(value, Model):
            return value
        if not isinstance(value, dict) or not isinstance(kind := value.get("type"), str):
            raise ValueError(f"must be a map with a type, one of: {listing(types())}.")
        try:
            model = getattr(backend_of(kind), self.part)
        except ValueError as error:
            raise _at("type", str(error)) from None
        if model is None:
            raise _at("type", f"{kind} has no locations. Remove this one.")
        return model.model_validate(value)

    def __get_pydantic_json_schema__(self, _: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        return {"oneOf": [_schema(model, handler) for _, model in models(self.part)]}


class _GrantsByType:
    @staticmethod
    def validate(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return {
            kind: {**(g or {}), "type": kind} if isinstance(g, dict | None) else g
            for kind, g in value.items()
        }

    @staticmethod
    def one(value: Any) -> Any:
        if not isinstance(value, dict):
            raise ValueError("must be a map of grants, or {} for none.")
        grants = dict(value)
        return backend_of(grants.pop("type")).grant.model_validate(grants)

    def __get_pydantic_json_schema__(self, _: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        properties = {kind: _schema(model, handler) for kind, model in models("grant")}
        return {"type": "object", "properties": properties, "additionalProperties": False}


def _schema(model: type[Model], handler: GetJsonSchemaHandler) -> dict[str, Any]:
    model.model_rebuild()
    generator: Any = handler.generate_json_schema  # type: ignore[attr-defined]
    return dict(generator.generate_inner(model.__pydantic_core_schema__))


_settings, _location = _Tagged("settings"), _Tagged("location")
AnyBackendSettings = Annotated[BackendSettings, PlainValidator(_settings.validate), _settings]
AnyLocation = Annotated[Location, PlainValidator(_location.validate), _location]
AnyGrants = Annotated[
    dict[str, Annotated[Grant, PlainValidator(_GrantsByType.one)]],
    BeforeValidator(_GrantsByType.validate),
    _GrantsByType(),
]
