"""Finds the patch, and the place in it, that a part of a patched config comes from."""

from typing import Any, NamedTuple

from jsonpointer import JsonPointer

from talos_tenants.talos.patches import Documents, identity_of
from talos_tenants.trees import TreePath, dig, dotted


class Step(NamedTuple):
    path: TreePath
    """Where the patch is written."""
    patch: Any
    before: Documents
    after: Documents


def _as_far_as_written(patch: Any, merged: Any, path: TreePath) -> TreePath:
    """A list's items have other numbers in a patch, since they are appended."""
    written: list[str | int] = []
    for step in path:
        merged = dig(merged, step)
        if isinstance(patch, list):
            same = [index for index, item in enumerate(patch) if item == merged]
            if not same and len(patch) != 1:
                break
            step = same[0] if same else 0
        elif not isinstance(patch, dict) or step not in patch:
            break
        written.append(step)
        patch = patch[step]
    return tuple(written)


def _operation_on(operations: list[Any], field: TreePath) -> TreePath:
    """The last that reaches the field, if any shows it."""
    for index, operation in reversed(list(enumerate(operations))):
        pairs = zip(JsonPointer(operation["path"]).parts, field, strict=False)
        if all(part in (str(step), "-") for part, step in pairs):
            return (index,)
    return ()


def place_of(steps: list[Step], path: TreePath, message: str) -> tuple[TreePath, str]:
    """For a path into the last step's documents. The message names the field unless the place does."""
    identity, field = identity_of(steps[-1].after[int(path[0])]), path[1:]

    def document_in(documents: Documents) -> Any:
        return next((document for document in documents if identity_of(document) == identity), None)

    def changes(step: Step, part: TreePath) -> bool:
        return bool(dig(document_in(step.before), *part) != dig(document_in(step.after), *part))

    # A field that is missing was changed by no patch, so the last to touch its parent is named.
    parts = [field[:length] for length in range(len(field), -1, -1)]
    source = next((step for part in parts for step in reversed(steps) if changes(step, part)), steps[-1])
    if isinstance(source.patch, list):
        return (*source.path, *_operation_on(source.patch, field)), f"{dotted(field)}: {message}"
    written = _as_far_as_written(source.patch, document_in(source.after), field)
    rest = dotted(field[len(written) :])
    return (*source.path, *written), f"{rest}: {message}" if rest else message
