"""Reads kubeconfigs and plugins' output as Go does. No error quotes them, since they hold secrets."""

from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from talos_tenants.trees import dotted


class Unusable(ValueError):
    """The cause, in words that are safe to show."""


class _Loader(yaml.CSafeLoader):
    """Go leaves dates, `=` and numbers like 12:30 as text."""


def _text(loader: _Loader, node: yaml.ScalarNode) -> Any:
    return node.value


def _number(loader: _Loader, node: yaml.ScalarNode) -> Any:
    return node.value if ":" in node.value else yaml.CSafeLoader.yaml_constructors[node.tag](loader, node)


_Loader.add_constructor("tag:yaml.org,2002:timestamp", _text)
_Loader.add_constructor("tag:yaml.org,2002:value", _text)
_Loader.add_constructor("tag:yaml.org,2002:int", _number)
_Loader.add_constructor("tag:yaml.org,2002:float", _number)


def first_document(text: bytes) -> Any:
    try:
        document = next(yaml.load_all(text, _Loader), None)
    except (yaml.YAMLError, ValueError):
        raise Unusable("it is neither YAML nor JSON") from None
    return {} if document is None else document


class Fields(BaseModel):
    """Unknown fields are ignored, and null or empty ones count as absent."""

    model_config = ConfigDict(frozen=True, defer_build=True, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if value not in (None, "")}

    def __repr_args__(self) -> list[tuple[str, Any]]:
        return []


Model = TypeVar("Model", bound=Fields)


def parse(model: type[Model], data: Any) -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        cause = str(first.get("ctx", {}).get("error", first["msg"]))
        raise Unusable(f"{dotted(first['loc'])}: {cause}" if first["loc"] else cause) from None
