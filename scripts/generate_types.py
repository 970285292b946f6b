"""Writes the settings' TypedDicts from the models. `scripts/generate.py` runs it."""

import json
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

from talos_tenants.trees import Tree
from talos_tenants_cli.schemas import SCHEMAS

ROOT = Path(__file__).parent.parent
_ARGUMENTS = ("ClusterSettings", "PoolSettings", "ManagementCluster", "SchedulingClass", "Size")
"""The models that components take. Locations, and all that these hold, follow from them."""
_SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool"}
_TAKE_SECRETS = ("patches", "values")
"""The free-form settings in which `fromSecret` is filled in."""
_TEXT_WIDTH = 100

_STRICT_HEADER = '''"""The settings as types. Annotate a variable with one to have it checked.

Generated from the models by scripts/generate.py.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Required, TypeAlias, TypedDict

from pulumi import Input


class FromSecret(TypedDict):
    fromSecret: Input[str]
    """A key of the component's `secrets`."""


FreeForm: TypeAlias = FromSecret | Any
'''
_ACCEPTED_HEADER = '''"""The settings as components accept them. mypy checks only a literal's keys.

Generated from the models by scripts/generate.py. `talos_tenants.settings` has the strict types.
"""

from collections.abc import Awaitable, Mapping, Sequence
from typing import Any, Literal, Required, TypeAlias, TypedDict

from pulumi import Input, Output

from talos_tenants.engine.untyped import UntypedSection
from talos_tenants.settings import FreeForm

Later: TypeAlias = Output[Any] | Awaitable[Any] | None
'''


def _choices(schema: Tree) -> list[Tree]:
    """The branches of a union, or else the schema alone."""
    branches = schema.get("anyOf") or schema.get("oneOf")
    if not branches:
        return [schema]
    return [choice for branch in branches for choice in _choices(branch) if choice.get("type") != "null"]


def _entry(schema: Tree) -> Tree | None:
    """What a list or a map holds. It is empty where that is free-form."""
    if schema.get("type") == "array":
        return dict(schema["items"])
    if schema.get("type") == "object":
        values = schema.get("additionalProperties")
        return values if isinstance(values, dict) else {}
    return None


def _model_name(schema: Tree) -> str:
    return str(schema["$ref"].rpartition("/")[2])


def _models_in(schema: Tree) -> list[str]:
    names = []
    for choice in _choices(schema):
        if "$ref" in choice:
            names.append(_model_name(choice))
        elif entry := _entry(choice):
            names += _models_in(entry)
    return names


def _inner_first(names: list[str], models: dict[str, Tree]) -> list[str]:
    """These models and all that they hold, each before its first use."""
    ordered = []
    for name in names:
        for field in models[name]["properties"].values():
            ordered += _inner_first(_models_in(field), models)
        ordered.append(name)
    return list(dict.fromkeys(ordered))


def _strict_choice(schema: Tree, free_form: str) -> list[str]:
    if "$ref" in schema:
        return [_model_name(schema)]
    if "enum" in schema or "const" in schema:
        return [f"Literal{json.dumps(schema.get('enum') or [schema['const']])}"]
    if (entry := _entry(schema)) is not None:
        return [_container(schema, _strict(entry, free_form))]
    kinds = schema["type"]
    return [_SCALARS[kind] for kind in ([kinds] if isinstance(kinds, str) else kinds)]


def _container(schema: Tree, entry: str) -> str:
    return f"Sequence[{entry}]" if schema["type"] == "array" else f"Mapping[str, {entry}]"


def _strict(schema: Tree, free_form: str) -> str:
    if not schema:
        return free_form
    kinds = dict.fromkeys(kind for choice in _choices(schema) for kind in _strict_choice(choice, free_form))
    return f"Input[{' | '.join(kinds)}]"


def _accepted(schema: Tree, free_form: str) -> str:
    models = _models_in(schema)
    if not models:
        return f"{_strict(schema, free_form)} | object"
    first = _choices(schema)[0]
    if entry := _entry(first):
        return f"{_container(first, _accepted(entry, free_form))} | Later"
    return " | ".join([*models, "UntypedSection"])


def _docstring(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    lines = textwrap.wrap(escaped, _TEXT_WIDTH, break_long_words=False, break_on_hyphens=False)
    return '    """' + "\n    ".join(lines) + '"""'


def _help(field: Tree) -> str:
    if field.get("default") in (None, ""):
        return str(field["description"])
    default = field["default"] if isinstance(field["default"], str) else json.dumps(field["default"])
    return f"{field['description']} Default: `{default}`."


@dataclass(frozen=True)
class _Module:
    path: str
    header: str
    is_strict: bool

    def annotation(self, key: str, field: Tree, *, required: bool) -> str:
        free_form = "FreeForm" if key in _TAKE_SECRETS else "Any"
        if not self.is_strict:
            accepted = _accepted(field, free_form)
            return f"Required[{accepted}]" if required else accepted
        if "const" in field:
            # A plain tag is what lets a type checker tell the backends apart.
            return f"Required[{_strict_choice(field, free_form)[0]}]"
        strict = _strict(field, free_form)
        return f"Required[{strict}]" if required else f"{strict} | None"

    def typed_dict(self, name: str, model: Tree) -> str:
        lines = [f"class {name}(TypedDict, total=False):"]
        if "description" in model:
            lines.append(_docstring(model["description"]))
        for key, field in model["properties"].items():
            annotation = self.annotation(key, field, required=key in model.get("required", ()))
            lines.append(f"    {key}: {annotation}")
            lines.append(_docstring(_help(field)))
        return "\n".join(lines)


_MODULES = (
    _Module("components/talos_tenants/settings.py", _STRICT_HEADER, is_strict=True),
    _Module("components/talos_tenants/engine/accepted_settings.py", _ACCEPTED_HEADER, is_strict=False),
)


def _formatted(path: str, text: str) -> str:
    command = [sys.executable, "-m", "ruff", "format", "--stdin-filename", path]
    return subprocess.run(command, input=text, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout


def generated_types() -> dict[str, str]:
    """The text of each module, by its path in the repository."""
    stack, platform = SCHEMAS["stack"](), SCHEMAS["platform"]()
    models = {**platform["$defs"], **stack["$defs"]}
    unions = {
        "AnyBackend": _models_in(models["PoolSettings"]["properties"]["backend"]),
        "AnyLocation": _models_in(platform["properties"]["locations"]),
    }
    names = _inner_first([*_ARGUMENTS, *unions["AnyLocation"]], models)
    aliases = [f"{alias}: TypeAlias = {' | '.join(members)}" for alias, members in unions.items()]
    files = {}
    for module in _MODULES:
        classes = [module.typed_dict(name, models[name]) for name in names]
        files[module.path] = _formatted(module.path, "\n\n".join([module.header, *classes, *aliases]))
    return files


if __name__ == "__main__":
    for file, content in generated_types().items():
        (ROOT / file).write_text(content)
