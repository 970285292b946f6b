"""Reads the fleet as it was: from a git ref, or from another folder."""

import io
import os
import subprocess
from functools import partial
from pathlib import Path

from talos_tenants.plan.fleet import Fleet, Source, by_stack, on_disk, platform_path, stack_name
from talos_tenants.spec.problems import refuse
from talos_tenants_cli.options import Folder


def git(folder: Path, *arguments: str, stdin: bytes = b"") -> bytes | None:
    result = subprocess.run(
        ["git", "-C", str(folder), *arguments], input=stdin, capture_output=True, check=False
    )
    return None if result.returncode else result.stdout


def _files_at(commit: str, folder: Path, wanted: str | None = None) -> list[Source]:
    """One folder's stack files, or the file `wanted`, in two git calls however many there are."""
    blobs = {}
    for entry in filter(None, (git(folder, "ls-tree", "-z", commit, "./") or b"").split(b"\0")):
        details, _, raw_name = entry.partition(b"\t")
        _, kind, blob = details.split()
        name = os.fsdecode(raw_name)
        is_wanted = name == wanted if wanted else stack_name(name) is not None
        if kind == b"blob" and is_wanted:
            blobs[name] = blob
    output = io.BytesIO(git(folder, "cat-file", "--batch", stdin=b"\n".join(blobs.values())) or b"")
    sources = []
    for name in blobs:
        _, _, size = output.readline().split()
        content = output.read(int(size))
        output.readline()
        sources.append(Source(str(folder / name), partial(bytes, content)))
    return sources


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
    commit, home = found.decode().strip(), current.platform.parent
    stacks_then = by_stack(_files_at(commit, current.stacks))
    for name in dict.fromkeys((current.platform.name, "platform.yaml", "platform.yml")):
        for platform in _files_at(commit, home, name):
            return Fleet(Source(f"{base}:{platform.name}", platform.read), stacks_then)
    return Fleet(on_disk(current.platform), stacks_then) if stacks_then else None
