"""Reads the fleet as it was: from a git ref, or from another folder."""

import os
from functools import partial
from pathlib import Path

from talos_tenants.origins.repository import Repository
from talos_tenants.plan.fleet import Fleet, Source, by_stack, on_disk, platform_path, stack_name
from talos_tenants.spec.problems import refuse
from talos_tenants_cli.options import Folder


def git(folder: Path, *arguments: str) -> str:
    """In the repository that holds the folder. Empty when that fails."""
    repository = Repository.around(folder)
    return os.fsdecode((repository and repository.ask(*arguments)) or b"").strip()


def _files_at(commit: str, folder: Path, wanted: str | None = None) -> list[Source]:
    """One folder's stack files, or the file `wanted`, in two git calls however many there are."""
    if (repository := Repository.around(folder)) is None:
        return []
    blobs, listed = {}, repository.ask("ls-tree", "-z", commit, f"{repository.relative(folder)}/")
    for entry in filter(None, os.fsdecode(listed or b"").split("\0")):
        details, _, path = entry.partition("\t")
        _, kind, blob = details.split()
        name = path.rpartition("/")[2]
        is_wanted = name == wanted if wanted else stack_name(name) is not None
        if kind == "blob" and is_wanted:
            blobs[name] = blob
    contents = repository.contents(blobs.values())
    return [
        Source(str(folder / name), partial(bytes, content))
        for name, content in zip(blobs, contents, strict=True)
    ]


def open_base(base: str, current: Folder) -> Fleet | None:
    """None when the base has no fleet yet."""
    if Path(base).is_dir():
        nested = Path(base) / current.stacks.resolve().name
        stacks = nested if nested.is_dir() else Path(base)
        own = next(
            (path for path in (stacks / current.platform.name, platform_path(stacks)) if path.exists()), None
        )
        return Fleet.open(stacks, own or current.platform)
    found = git(current.stacks, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{base}^{{commit}}")
    if not found:
        raise refuse(
            f"--base {base} is no folder, and no commit of the repository that holds {current.stacks}. "
            "Fetch it first."
        )
    commit, home = found, current.platform.parent
    stacks_then = by_stack(_files_at(commit, current.stacks))
    for name in dict.fromkeys((current.platform.name, "platform.yaml", "platform.yml")):
        for platform in _files_at(commit, home, name):
            return Fleet(Source(f"{base}:{platform.name}", platform.read), stacks_then)
    return Fleet(on_disk(current.platform), stacks_then) if stacks_then else None
