"""A setting given as JSON text, which is also how the engine passes every map to the program."""

import json
import math
from typing import Any

from talos_tenants.spec.yaml_file import MAX_DEPTH, MAX_VALUES
from talos_tenants.trees import walk

_TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep. Flatten it."


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError("holds a number that is not finite. Put it in quotes.")
    return number


def _whole(text: str) -> int:
    _finite(text)
    return int(text)


def structured(value: Any) -> Any:
    """The map, if the value is one as JSON. Raises `ValueError` beyond the limits that YAML files have."""
    if not isinstance(value, str) or not value.lstrip().startswith("{"):
        return value
    try:
        tree = json.loads(value, parse_constant=_finite, parse_float=_finite, parse_int=_whole)
    except json.JSONDecodeError:
        return value
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    for count, (path, _) in enumerate(walk(tree)):
        if len(path) > MAX_DEPTH:
            raise ValueError(_TOO_DEEP)
        if count > MAX_VALUES:
            raise ValueError(f"holds more than {MAX_VALUES:,} values. Split the stack.")
    try:
        json.dumps(tree, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise ValueError("holds a \\u escape that is half a character. Write the character itself.") from None
    return tree
