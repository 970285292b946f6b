"""Turns pydantic's errors into problems, and salvages the rest so that one run reports everything."""

import json
from itertools import takewhile
from typing import Any, TypeVar

from pydantic import ValidationError

from talos_tenants.spec.fields import Model
from talos_tenants.spec.problems import MOST_ERRORS, Code, Problem
from talos_tenants.trees import TreePath, dig

M = TypeVar("M", bound=Model)
_MESSAGES = {
    "missing": "is required. Add it.",
    "model_type": "must be a map of settings. Check the indentation, and the space after each colon.",
    "dict_type": "must be a map. Write `key: value` entries under it.",
    "list_type": "must be a list. Put its items in [brackets].",
    "bool_parsing": "must be true or false.",
    "bool_type": "must be true or false.",
    "string_type": "must be text. Put it in quotes.",
}


def _message(error: Any) -> str:
    text: str = _MESSAGES.get(error["type"]) or error["msg"].removeprefix("Value error, ")
    text = text.replace("Input should be", "must be").replace("Value should", "must")
    return text if text.endswith((".", "?")) else f"{text}."


def _has(tree: Any, keys: TreePath) -> bool:
    parent = dig(tree, *keys[:-1])
    return isinstance(parent, dict) and keys[-1] in parent


def _without(data: Any, paths: list[TreePath]) -> Any:
    """A copy without the entries at `paths`, or, for one that is missing, without its parent."""
    copy = json.loads(json.dumps(data))
    for path in paths:
        # Dropping one item would renumber the others, so the whole list goes.
        keys = tuple(takewhile(lambda step: isinstance(step, str), path))
        while keys and not _has(copy, keys):
            was_dropped_already = dig(data, *keys) is not None
            keys = () if was_dropped_already else keys[:-1]
        if keys:
            del dig(copy, *keys[:-1])[keys[-1]]
    return copy


def related(path: TreePath, other: TreePath) -> bool:
    return path[: len(other)] == other or other[: len(path)] == path


def validate(model: type[M], data: Any, under: TreePath = ()) -> tuple[M | None, list[Problem]]:
    """The model and its problems. With problems, the model holds whatever was valid."""
    problems: list[Problem] = []
    for _ in range(8):
        try:
            return model.model_validate(data), problems
        except ValidationError as invalid:
            errors = invalid.errors()
        paths = [tuple(step for step in error["loc"] if step != "[key]") for error in errors]
        earlier = [problem.path for problem in problems]
        for path, error in zip(paths, errors, strict=True):
            follows = error["type"] in ("missing", "too_short", "value_error") and any(
                related((*under, *path), seen) for seen in earlier
            )
            if not follows:
                code = Code.MISSING_SETTING if error["type"] == "missing" else Code.INVALID_SETTING
                problems.append(Problem((*under, *path), _message(error), code))
        smaller = _without(data, paths)
        if smaller == data or len(errors) >= MOST_ERRORS:
            break
        data = smaller
    return None, problems
