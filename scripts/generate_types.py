"""Writes the settings' TypedDicts from the models. `scripts/generate.py` runs it."""

import json
import subprocess
import sys
import textwrap
from pathlib import Path

from talos_tenants.trees import Tree
from talos_tenants_cli.schemas import SCHEMAS

ROOT = Path(__file__).parent.parent
_MODULE = "components/talos_tenants/settings.py"
_ARGUMENTS = ("ClusterSettings", "PoolSettings", "ManagementCluster", "SchedulingClass", "Size")
"""The models that components take. Locations, and all that these hold, follow from them."""
_SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool"}
_TAKE_SECRETS = ("patches", "values")
"""The free-form settings in which `fromSecret` is filled in."""
_TEXT_WIDTH = 100

_HEADER = '''"""The settings as types. Call one, or annotate a variable with it, to have the settings checked.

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


def _types_of_choice(schema: Tree, free_form: str) -> list[str]:
    if "$ref" in schema:
        return [_model_name(schema)]
    if "enum" in schema or "const" in schema:
        return [f"Literal{json.dumps(schema.get('enum') or [schema['const']])}"]
    if (entry := _entry(schema)) is not None:
        return [_container(schema, _type_of(entry, free_form))]
    kinds = schema["type"]
    return [_SCALARS[kind] for kind in ([kinds] if isinstance(kinds, str) else kinds)]


def _container(schema: Tree, entry: str) -> str:
    return f"Sequence[{entry}]" if schema["type"] == "array" else f"Mapping[str, {entry}]"


def _type_of(schema: Tree, free_form: str) -> str:
    if not schema:
        return free_form
    kinds = dict.fromkeys(kind for choice in _choices(schema) for kind in _types_of_choice(choice, free_form))
    return f"Input[{' | '.join(kinds)}]"


def _docstring(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    lines = textwrap.wrap(escaped, _TEXT_WIDTH, break_long_words=False, break_on_hyphens=False)
    return '    """' + "\n    ".join(lines) + '"""'


def _help(field: Tree) -> str:
    if field.get("default") in (None, ""):
        return str(field["description"])
    default = field["default"] if isinstance(field["default"], str) else json.dumps(field["default"])
    return f"{field['description']} Default: `{default}`."


def _annotation(key: str, field: Tree, *, required: bool) -> str:
    free_form = "FreeForm" if key in _TAKE_SECRETS else "Any"
    if "const" in field:
        # A plain tag is what lets a type checker tell the backends apart.
        return f"Required[{_types_of_choice(field, free_form)[0]}]"
    annotation = _type_of(field, free_form)
    return f"Required[{annotation}]" if required else f"{annotation} | None"


def _typed_dict(name: str, model: Tree) -> str:
    lines = [f"class {name}(TypedDict, total=False):"]
    if "description" in model:
        lines.append(_docstring(model["description"]))
    for key, field in model["properties"].items():
        lines.append(f"    {key}: {_annotation(key, field, required=key in model.get('required', ()))}")
        lines.append(_docstring(_help(field)))
    return "\n".join(lines)


def _formatted(path: str, text: str) -> str:
    command = [sys.executable, "-m", "ruff", "format", "--stdin-filename", path]
    return subprocess.run(command, input=text, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout


def generated_types() -> dict[str, str]:
    """The module's text, by its path in the repository."""
    stack, platform = SCHEMAS["stack"](), SCHEMAS["platform"]()
    models = {**platform["$defs"], **stack["$defs"]}
    unions = {
        "AnyBackend": _models_in(models["PoolSettings"]["properties"]["backend"]),
        "AnyLocation": _models_in(platform["properties"]["locations"]),
    }
    names = _inner_first([*_ARGUMENTS, *unions["AnyLocation"]], models)
    aliases = [f"{alias}: TypeAlias = {' | '.join(members)}" for alias, members in unions.items()]
    classes = [_typed_dict(name, models[name]) for name in names]
    return {_MODULE: _formatted(_MODULE, "\n\n".join([_HEADER, *classes, *aliases]))}


if __name__ == "__main__":
    for file, content in generated_types().items():
        (ROOT / file).write_text(content)
