"""JSON Schema for editors and forms."""

import warnings
from collections.abc import Callable
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from talos_tenants.spec import units
from talos_tenants.spec.fields import Model
from talos_tenants.spec.platform import PlatformFile
from talos_tenants.spec.stack import SEEDS, StackSettings
from talos_tenants.spec.yaml_file import CONFIG_PREFIX
from talos_tenants.trees import Tree

_SPELLINGS: dict[str, Callable[[int], str]] = {
    "size": units.format_bytes,
    "duration": lambda seconds: f"{seconds // 86400}d" if seconds >= 86400 else units.format_seconds(seconds),
}


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> Tree:
        """Models hold bytes and seconds, and people write 20Gi and 10m."""
        result = super().default_schema(schema)
        if spell := _SPELLINGS.get(result.get("title", "")):
            result["default"] = spell(schema["default"])
        elif type(schema.get("default")).__name__ == "Decimal":
            result["default"] = f"{schema['default']}%"
        return result


def _of(model: type[Model]) -> Tree:
    with warnings.catch_warnings(action="ignore"):
        schema = model.model_json_schema(schema_generator=_Generator)
    return {"$schema": GenerateJsonSchema.schema_dialect, **schema}


def stack_schema() -> Tree:
    schema = _of(StackSettings)
    encrypted = {"type": "object", "properties": {"secure": {"type": "string"}}, "required": ["secure"]}
    settings = {
        **schema.pop("properties"),
        **{
            key: {**encrypted, "description": f"Set with `pulumi config set --secret {key}`."}
            for key in SEEDS
        },
        "secrets": {
            "type": "object",
            "additionalProperties": encrypted,
            "description": "What `fromSecret` names.",
        },
    }
    config = {
        "type": "object",
        "properties": {
            prefix + key: value for key, value in settings.items() for prefix in (CONFIG_PREFIX, "")
        },
        "patternProperties": {f"^(?!{CONFIG_PREFIX})[^:]+:": {}},
        "additionalProperties": False,
    }
    own: Tree = {key: {} for key in ("environment", "secretsprovider", "encryptedkey", "encryptionsalt")}
    return {**schema, "title": "Stack file", "properties": {"config": config, **own}}


SCHEMAS: dict[str, Callable[[], Tree]] = {"stack": stack_schema, "platform": lambda: _of(PlatformFile)}
