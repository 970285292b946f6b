"""Edits to the platform file that let a tenant do more. Only what is plainly narrower is left out."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from talos_tenants.spec.platform import PlatformFile
from talos_tenants.spec.units import format_amount
from talos_tenants.trees import Tree, TreePath, differences, dotted

_STRICTNESS = {"disabled": 0, "advisory": 1, None: 2, "mandatory": 3}


def _grants(platform: PlatformFile) -> Tree:
    policy = platform.policy
    return {
        "tenants": {
            name: {
                **tenant.model_dump(by_alias=True, exclude={"backends"}),
                "backends": {
                    kind: {"granted": True, **grant.model_dump(by_alias=True)}
                    for kind, grant in tenant.backends.items()
                },
            }
            for name, tenant in platform.tenants.items()
        },
        "policy": {
            "levels": dict(policy.levels),
            "thresholds": policy.thresholds.model_dump(by_alias=True),
            "exemptions": [
                f"{item.rule} for {item.stack} until {item.until} ({item.reason})"
                for item in policy.exemptions
            ],
        },
    }


def _as_sets(tree: Any) -> Any:
    if isinstance(tree, dict):
        return {key: _as_sets(value) for key, value in tree.items()}
    return frozenset(tree) if isinstance(tree, list) else tree


def _widening(path: TreePath, old: Any, new: Any) -> str | None:
    if isinstance(old, frozenset) or isinstance(new, frozenset):
        if path[-2:] == ("scheduling", "allowed") and old and new == frozenset():
            return "is emptied, so no class is required"
        return (
            f"gains {', '.join(sorted(added))}"
            if (added := (new or frozenset()) - (old or frozenset()))
            else None
        )
    if path[:2] == ("policy", "levels"):
        return f"is lowered to {new or 'its default'}" if _STRICTNESS[new] < _STRICTNESS[old] else None
    if "quota" in path[2:]:
        show = partial(format_amount, str(path[-1]))
        if old is not None and (new is None or new > old):
            return f"goes from {show(old)} to {'no limit' if new is None else show(new)}"
        return None
    return None if new is None or new is False else "is granted" if new is True else f"becomes {new}"


def widened_grants(old: PlatformFile, new: PlatformFile) -> Iterator[str]:
    for path, was, now in differences(_as_sets(_grants(old)), _as_sets(_grants(new))):
        removed = path[0] == "tenants" and path[1] not in new.tenants
        if not removed and (text := _widening(path, was, now)):
            yield f"{dotted(path).removesuffix('.granted')} {text}"
    # A grant names these, so redefining one changes what it gives.
    named = {
        "scheduling_classes": "scheduling class",
        "instance_types": "instance type",
        "locations": "location",
    }
    for key, noun in named.items():
        before, after = getattr(old, key), getattr(new, key)
        for name in sorted(before.keys() & after.keys()):
            if before[name] != after[name]:
                yield f"the {noun} {name} is redefined"
    for name, cluster in new.management_clusters.items():
        previous = old.management_clusters.get(name)
        if previous and previous.talos.image_factory != cluster.talos.image_factory:
            yield (
                f"managementClusters.{name}.talos.imageFactory becomes "
                f"{cluster.talos.image_factory or 'the public one'}"
            )
