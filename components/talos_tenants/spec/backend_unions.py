"""The tagged unions over the backends' models."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, GetJsonSchemaHandler, PlainValidator, ValidationError
from pydantic_core import PydanticCustomError

from talos_tenants.spec.backend import BackendSettings, Grant, Location
from talos_tenants.spec.backend_plugins import backend_types, load
from talos_tenants.spec.fields import Model
from talos_tenants.spec.problems import listing


def models(part: Literal["settings", "location", "grant"]) -> Iterator[tuple[str, type[Model]]]:
    for kind in backend_types():
        if model := getattr(load(kind), part):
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
            raise ValueError(f"must be a map with a type, one of: {listing(backend_types())}.")
        try:
            model = getattr(load(kind), self.part)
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
        # Each entry takes its key along, since pydantic validates it alone.
        tagged = dict(value)
        for kind, grant in value.items():
            if isinstance(grant, dict | None):
                tagged[kind] = {**(grant or {}), "type": kind}
        return tagged

    @staticmethod
    def one(value: Any) -> Any:
        if not isinstance(value, dict):
            raise ValueError("must be a map of grants, or {} for none.")
        grants = dict(value)
        return load(grants.pop("type")).grant.model_validate(grants)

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
