"""`{fromSecret: NAME}`, which stands for an entry of the config map `secrets`."""

from collections.abc import Collection, Iterator
from typing import Any

from talos_tenants.deferred import Slot
from talos_tenants.spec.problems import Problem
from talos_tenants.trees import walk

SECRET_PREFIX = "secrets."


def _name(value: Any) -> str | None:
    return str(value["fromSecret"]) if isinstance(value, dict) and list(value) == ["fromSecret"] else None


def with_slots(tree: Any) -> Any:
    if isinstance(tree, dict):
        name = _name(tree)
        return Slot(SECRET_PREFIX + name) if name else {key: with_slots(value) for key, value in tree.items()}
    return [with_slots(item) for item in tree] if isinstance(tree, list) else tree


def missing_secrets(settings: Any, available: Collection[str]) -> Iterator[Problem]:

    for path, value in walk(settings):
        if (name := _name(value)) and SECRET_PREFIX + name not in available:
            command = f"pulumi config set --secret --path {SECRET_PREFIX}{name}"
            yield Problem(path, f"there is no secret {name}. Set it with `{command}`.")
