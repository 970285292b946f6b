"""What a change does to one pool."""

import difflib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, Literal

from talos_tenants.backends.contract import Backend
from talos_tenants.deferred import Computed, Slot, fill, slots
from talos_tenants.plan.pool import PoolPlan
from talos_tenants.spec.fields import Model
from talos_tenants.spec.references import SECRET_PREFIX
from talos_tenants.spec.units import format_amount
from talos_tenants.trees import Tree, TreePath, differences, dotted
from talos_tenants.yaml_text import dump

Action = Literal["create", "delete", "roll", "update", "none"]
_KUBELET_IMAGE = ("machine", "kubelet", "image")
_INSTALLER_IMAGE = ("machine", "install", "image")
_NOT_ROLLED = {
    "new-machines": "reaches new machines only: no autoscaler replaces the old ones",
    "by-hand": "reaches a host only when its config is applied again",
}


@dataclass(frozen=True)
class PoolChange:
    name: str
    action: Action
    nodes: tuple[int, int]
    """The fewest and the most that the action touches."""
    reasons: list[str] = field(default_factory=list)
    losses: list[str] = field(default_factory=list)
    config_diff: str = ""


def span(bounds: tuple[int, int]) -> str:
    return f"{bounds[0]:,}" if bounds[0] == bounds[1] else f"{bounds[0]:,} to {bounds[1]:,}"


def _bounds(plan: PoolPlan) -> tuple[int, int]:
    return plan.record.min_nodes, plan.record.max_nodes


def _shown(value: Any) -> str:
    text = "unset" if value is None else str(fill(value))
    return text if len(text) <= 60 else f"{text[:57]}..."


def _change(what: str, old: Any, new: Any) -> str:
    simple = all(isinstance(value, str | int | Slot | Computed | None) for value in (old, new))
    return f"{what}: {_shown(old)} → {_shown(new)}" if simple else f"{what} changes"


def _machine_reason(backend: Backend[Any], path: TreePath, old: Any, new: Any) -> str:
    what = backend.machine_setting(path) or dotted(path).rpartition("template.spec.")[2]
    return backend.machine_change(path, new) or _change(what, old, new)


def _input_reasons(old: PoolPlan, new: PoolPlan) -> Iterator[str]:
    """Every difference between the two pools' node inputs, less those that follow from one already named."""
    before, after = old.node_inputs, new.node_inputs
    if before == after:
        return
    implied: list[TreePath] = []
    if before.kubernetes_version != after.kubernetes_version:
        implied.append(_KUBELET_IMAGE)
        yield f"Kubernetes {before.kubernetes_version} → {after.kubernetes_version}"
    if before.talos_version != after.talos_version:
        implied.append(_INSTALLER_IMAGE)
        yield f"Talos {before.talos_version} → {after.talos_version}"
    if (had := old.pool.talos.extensions) != (has := new.pool.talos.extensions):
        implied.append(_INSTALLER_IMAGE)
        added = [f"+{name}" for name in has if name not in had]
        removed = [f"-{name}" for name in had if name not in has]
        yield f"extensions {' '.join(added + removed)}"
    for path, was, now in differences(before.machine, after.machine):
        if not (_INSTALLER_IMAGE in implied and new.backend.is_image(path)):
            yield _machine_reason(new.backend, path, was, now)
    for host in sorted(before.configs.keys() & after.configs.keys()):
        for path, was, now in differences(before.configs[host], after.configs[host]):
            in_document = path[1:]
            if in_document not in implied:
                yield _change(dotted(in_document) or "the config's documents", was, now)


def _node_reasons(old: PoolPlan, new: PoolPlan, changed_secrets: Collection[str]) -> Iterator[str]:
    yield from _input_reasons(old, new)
    if not changed_secrets:
        return
    for slot in slots(new.node_inputs.configs):
        if slot.name in changed_secrets:
            name = slot.name.removeprefix(SECRET_PREFIX)
            yield f"the secret {name} was set again (the same value would roll nothing)"


def setting_changes(old: Model, new: Model, prefix: str = "") -> Iterator[str]:
    before = old.by_key()
    for key, now in new.by_key().items():
        was = before.get(key)
        if was == now:
            continue
        if isinstance(was, Model) and type(was) is type(now):
            yield from setting_changes(was, now, f"{prefix}{key}.")
        else:
            yield prefix + key


def _losses(old: PoolPlan, new: PoolPlan) -> Iterator[str]:
    if new.record.max_nodes < old.record.max_nodes:
        yield f"goes from {span(_bounds(old))} nodes to {span(_bounds(new))}"
    if gone := sorted(old.configs.keys() - new.configs.keys()):
        yield f"loses the hosts {', '.join(gone)}, which keep running until they are reset"
    before, after = old.capacity, new.capacity
    sizes = {
        "cpu": (before.millicores, after.millicores),
        "memory": (before.memory, after.memory),
        "disk": (before.disk, after.disk),
        "gpus": (before.gpus, after.gpus),
    }
    for what, (was, now) in sizes.items():
        if now < was:
            yield f"each node's {what} goes from {format_amount(what, was)} to {format_amount(what, now)}"


def _differing(tree: Any, other: Any) -> Any:
    """The entries that `other` does not share, under their parents. Lists stay whole."""
    if not (isinstance(tree, dict) and isinstance(other, dict)):
        return tree
    return {
        key: _differing(value, other.get(key))
        for key, value in tree.items()
        if key not in other or value != other[key] or key in ("kind", "name")
    }


def _lines(document: Tree | None, other: Tree | None) -> list[str]:
    text = dump(fill(_differing(document, other))) if document else ""
    return [line.removesuffix(" {}") for line in text.splitlines() if line != "{}"]


def config_diff(old: PoolPlan, new: PoolPlan) -> str:
    """With no line numbers or neighbours, so that the same edit reads the same in every pool."""
    lines = []
    for host in sorted(old.configs.keys() & new.configs.keys()):
        for was, now in zip_longest(old.configs[host], new.configs[host]):
            if was != now:
                lines += [f"# {host}"] if host else []
                lines += list(difflib.unified_diff(_lines(was, now), _lines(now, was), n=20, lineterm=""))[3:]
    return "\n".join(lines)


def _deployed(plan: PoolPlan) -> tuple[object, ...]:
    return plan.objects, plan.machines.cloud, plan.machines.outputs, plan.configs


def compare_pool(
    name: str, old: PoolPlan | None, new: PoolPlan | None, changed_secrets: Collection[str]
) -> PoolChange:
    if old is None:
        assert new
        return PoolChange(name, "create", _bounds(new), [f"a new {new.backend.type} pool"])
    if new is None:
        if heir := old.pool.settings.moved_to:
            return PoolChange(name, "update", (0, 0), [f"leaves this stack; {heir} has its nodes"])
        loss = f"is deleted, with its {span(_bounds(old))} nodes"
        return PoolChange(name, "delete", _bounds(old), ["removed from the stack"], [loss])
    losses, reasons = list(_losses(old, new)), list(dict.fromkeys(_node_reasons(old, new, changed_secrets)))
    if reasons:
        if new.backend.replacement != "rolling":
            return PoolChange(
                name,
                "update",
                (0, 0),
                [*reasons, _NOT_ROLLED[new.backend.replacement]],
                losses,
                config_diff(old, new),
            )
        held = ["held back until the pool is no longer paused"] if new.pool.settings.paused else []
        return PoolChange(name, "roll", _bounds(old), reasons + held, losses, config_diff(old, new))
    if old.pool.site.stack != new.pool.site.stack:
        return PoolChange(
            name, "update", (0, 0), [f"taken over from {old.pool.site.stack}, with its nodes"], losses
        )
    if _deployed(old) == _deployed(new):
        return PoolChange(name, "none", (0, 0))
    reasons = list(setting_changes(old.pool.settings, new.pool.settings))
    if old.pool.settings.paused and not new.pool.settings.paused:
        reasons.append("any roll that the pause held back starts now")
    return PoolChange(name, "update", (0, 0), reasons or ["inherited settings"], losses)
