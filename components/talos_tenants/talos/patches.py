"""Applies patches to a machine config as Talos does. No input is changed: results share what they keep."""

from collections.abc import Iterator
from typing import Any

from talos_tenants.deferred import Computed, Slot
from talos_tenants.talos.json_patches import with_operations
from talos_tenants.talos.patch_errors import PatchError
from talos_tenants.talos.patch_limits import MOST_MATCHED_ITEMS
from talos_tenants.trees import Tree, TreePath, dig, dotted, walk

Documents = list[Tree]
"""The v1alpha1 document comes first."""

_DIRECTIVE = "$patch"
_REPLACED = {
    ("cluster", "network", "podSubnets"),
    ("cluster", "network", "serviceSubnets"),
    ("NetworkRuleConfig", "ingress"),
    ("NetworkRuleConfig", "portSelector", "ports"),
}
_KEYED_BY: dict[TreePath, tuple[str, ...]] = {
    ("machine", "network", "interfaces"): ("interface", "deviceSelector"),
    ("machine", "network", "interfaces", "vlans"): ("vlanId",),
    ("ExtensionServiceConfig", "configFiles"): ("mountPath",),
}
_FREE_FORM = ("machine", "kubelet", "extraConfig")
_STRING_MAPS = {
    *(
        ("machine", name)
        for name in ("sysctls", "sysfs", "env", "nodeLabels", "nodeAnnotations", "nodeTaints")
    ),
    ("machine", "kubelet", "extraArgs"),
}
_KEYED_MAPS = {*_STRING_MAPS, ("machine", "registries", "mirrors"), ("machine", "registries", "config")}


def apply_patch(documents: Documents, patch: Any) -> Documents:
    if isinstance(patch, list):
        return _apply_operations(documents, patch)
    if not isinstance(patch, dict):
        raise PatchError(
            "a patch is a map (strategic merge) or a list (RFC 6902). Write it as YAML and not as text, "
            "with one list item for each document."
        )
    if patch.keys() >= {"op", "path"}:
        raise PatchError("an RFC 6902 operation needs a list of its own. Start it with `- - op:`.")
    if "kind" in patch and not (isinstance(patch["kind"], str) and patch["kind"]):
        raise PatchError("kind must name a document, like VolumeConfig. Name one, or remove the key.")
    identity = identity_of(patch)
    index = next((n for n, document in enumerate(documents) if identity_of(document) == identity), None)
    if patch.get(_DIRECTIVE) == "delete":
        if not index:
            raise PatchError("there is no such document to delete. Remove this patch.")
        return documents[:index] + documents[index + 1 :]
    root: TreePath = (patch["kind"],) if "kind" in patch else ()
    if index is None:
        return [*documents, _merge(None, patch, root)]
    return [*documents[:index], _merge(documents[index], patch, root), *documents[index + 1 :]]


def identity_of(document: Tree) -> tuple[Any, ...]:
    return tuple(document.get(key) for key in ("apiVersion", "kind", "name")) if "kind" in document else ()


def selectors_with_several_keys(patch: Any) -> Iterator[TreePath]:
    """Of list items to delete."""
    for path, value in walk(patch) if isinstance(patch, dict) else ():
        is_an_item = bool(path) and isinstance(path[-1], int)
        if is_an_item and isinstance(value, dict) and _DIRECTIVE in value and len(value) > 2:
            yield path


def idle_nulls(document: Tree, patch: Any) -> Iterator[TreePath]:
    """Entries that a merge passes over, where an empty one looks as if it did something."""
    for path, value in walk(patch) if isinstance(patch, dict) else ():
        if value is None and path[:-1] not in _STRING_MAPS:
            is_a_setting = path[:-1][: len(_FREE_FORM)] == _FREE_FORM and dig(document, *path) is not None
            if is_a_setting or path[:-1] in _KEYED_MAPS:
                yield path


def _apply_operations(documents: Documents, operations: list[Any]) -> Documents:
    if len(documents) > 1:
        raise PatchError("Talos refuses RFC 6902 once a config has several documents. Use a strategic merge.")
    patched = with_operations(documents[0], operations)
    if not isinstance(patched, dict) or "kind" in patched:
        raise PatchError("this replaces the whole config. Patch single fields.")
    return [_merge(None, patched, ())]


def _is_deletion(value: Any, path: TreePath) -> bool:
    if not isinstance(value, dict) or _DIRECTIVE not in value:
        return False
    if value[_DIRECTIVE] != "delete":
        raise PatchError(
            f"{dotted(path)}: Talos knows only `$patch: delete`. Delete, then set in a later patch."
        )
    return True


def _shape(value: Any) -> type:
    if isinstance(value, Slot | Computed):
        return str
    return int if type(value) is float else type(value)


def _merge(old: Any, new: Any, path: TreePath) -> Any:
    if path[:-1] in _STRING_MAPS and not isinstance(new, str | Slot | list):
        if isinstance(new, dict | float):
            raise PatchError(f"{dotted(path)} must be text. Put it in quotes.")
        new = "" if new is None else str(new).lower()
    if new is None:
        return old
    if old is not None and _shape(old) is not _shape(new):
        strict = path[: len(_FREE_FORM)] == _FREE_FORM
        if strict or isinstance(old, dict | list) or isinstance(new, dict | list):
            raise PatchError(f"{dotted(path)} already holds another type. Match it, or delete it first.")
    if isinstance(new, dict):
        return _merge_map(old, new, path)
    if isinstance(new, list):
        return _merge_list(old or [], new, path)
    is_zero = new is not False and new in ("", 0)
    return old if is_zero and old is not None else new


def _merge_map(old: Tree | None, new: Tree, path: TreePath) -> Tree:
    merged = dict(old or {})
    for key, value in new.items():
        here = (*path, key)
        if not _is_deletion(value, here):
            if (result := _merge(merged.get(key), value, here)) is not None:
                merged[key] = result
        elif key in merged:
            del merged[key]
        elif old is None or path in _KEYED_MAPS or path[: len(_FREE_FORM)] == _FREE_FORM:
            raise PatchError(f"{dotted(here)} is not there to delete. Remove this part of the patch.")
    return merged


def _merge_list(old: list[Any], new: list[Any], path: TreePath) -> list[Any]:
    merged = [] if path in _REPLACED else list(old)
    deletions = [item for item in new if _is_deletion(item, path)]
    # An empty list is replaced whole, so its new items are never merged with each other.
    is_keyed = bool(old) and path in _KEYED_BY
    if (deletions or is_keyed) and len(old) + len(new) > MOST_MATCHED_ITEMS:
        raise PatchError(f"{dotted(path)} has more than {MOST_MATCHED_ITEMS:,} items to match. Use fewer.")
    for item in deletions:
        merged.pop(_position_to_delete(merged, item, path))
    for item in new:
        if isinstance(item, dict) and _DIRECTIVE in item:
            continue
        others = enumerate(merged if is_keyed else ())
        index = next((n for n, other in others if _same_item(other, item, path)), None)
        if index is None:
            merged.append(_merge(None, item, path) if isinstance(item, dict) else item)
        else:
            merged[index] = _merge(merged[index], item, path)
    return merged


def _position_to_delete(items: list[Any], selector: Tree, path: TreePath) -> int:
    key = next((key for key in selector if key != _DIRECTIVE), None)
    if path[: len(_FREE_FORM)] != _FREE_FORM and key:
        for index, item in enumerate(items):
            if isinstance(item, dict) and item.get(key) == selector[key]:
                return index
    raise PatchError(f"{dotted(path)} has no such item to delete. Remove this part of the patch.")


def _same_item(old: Any, new: Any, path: TreePath) -> bool:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return False
    key = next((key for key in _KEYED_BY.get(path, ()) if new.get(key)), None)
    if key is None or (isinstance(new[key], dict) and "physical" in new[key]):
        return False
    return bool(old.get(key) == new[key])
