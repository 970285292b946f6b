"""`{fromSecret: NAME}`, which stands for an entry of the config map `secrets`."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from talos_tenants.deferred import Slot
from talos_tenants.spec.problems import Problem
from talos_tenants.trees import walk

SECRET_PREFIX = "secrets."
_PLAIN_NAME = re.compile(r"[-\w]+", re.ASCII)


def _name(value: Any) -> str | None:
    is_a_reference = isinstance(value, dict) and "fromSecret" in value and len(value) == 1
    return str(value["fromSecret"]) if is_a_reference else None


def with_slots(tree: Any) -> Any:
    if isinstance(tree, dict):
        name = _name(tree)
        return Slot(SECRET_PREFIX + name) if name else {key: with_slots(value) for key, value in tree.items()}
    return [with_slots(item) for item in tree] if isinstance(tree, list) else tree


def set_command(name: str) -> str:
    """For an entry of `secrets`. Someone will paste it into a shell, so it never quotes an odd name."""
    return (
        f"pulumi config set --secret --path {SECRET_PREFIX}{name if _PLAIN_NAME.fullmatch(name) else 'NAME'}"
    )


def missing_secrets(settings: Any, available: Collection[str]) -> Iterator[Problem]:
    for path, value in walk(settings):
        if not (name := _name(value)) or SECRET_PREFIX + name in available:
            continue
        if _PLAIN_NAME.fullmatch(name):
            yield Problem(path, f"there is no secret {name}. Set it with `{set_command(name)}`.")
        else:
            message = "there is no such secret. Give it a name of letters, digits, - and _, and set it with"
            yield Problem(path, f"{message} `{set_command(name)}`.")
