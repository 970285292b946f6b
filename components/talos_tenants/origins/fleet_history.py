"""A fleet as each commit of its branch had it."""

import os
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

from talos_tenants.origins.repository import Repository
from talos_tenants.plan.fleet import Fleet, Source, by_stack, on_disk, stack_name
from talos_tenants.spec.problems import Refused


class Version(NamedTuple):
    commit: str
    content: bytes
    """Empty where the commit has no such file."""


class FleetHistory:
    def __init__(self, stacks: Path, platform: Path) -> None:
        self._stacks, self._platform = stacks, platform
        self._repository = Repository.around(stacks)
        self.before = lru_cache(maxsize=16)(self._fleet_before)

    def _files_at(self, commit: str, folder: Path, wanted: str | None = None) -> list[Source]:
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

    def stacks_at(self, commit: str) -> dict[str, Source]:
        return by_stack(self._files_at(commit, self._stacks))

    def platform_at(self, commit: str) -> Source | None:
        for name in dict.fromkeys((self._platform.name, "platform.yaml", "platform.yml")):
            for platform in self._files_at(commit, self._platform.parent, name):
                return platform
        return None

    def platforms(self, newest: str) -> Iterator[Source]:
        """The platform file at each commit that changed it, newest first."""
        if repository := Repository.around(self._platform.parent):
            listed = repository.ask(
                "rev-list", "--first-parent", newest, "--", repository.relative(self._platform)
            )
            yield from filter(None, map(self.platform_at, os.fsdecode(listed or b"").split()))

    def _fleet_before(self, commit: str) -> Fleet | None:
        """None when no commit before it is at hand, or the platform file had errors then."""
        if not (stacks := self.stacks_at(f"{commit}^")):
            return None
        try:
            return Fleet(self.platform_at(f"{commit}^") or on_disk(self._platform), stacks)
        except Refused:
            return None

    def versions(self, file: Source, newest: str, *, with_platform: bool = False) -> Iterator[Version]:
        """A stack file at each commit that changed it, going back from the last that had it as `file` is.

        Only first parents count, since a merge is applied as a whole. `with_platform` adds the commits
        that changed the platform file.
        """
        if (repository := self._repository) is None:
            return iter(())
        path = repository.relative(self._stacks / Path(file.name).name)
        paths = [path]
        if with_platform and Repository.around(self._platform.parent) == repository:
            paths.append(repository.relative(self._platform))
        commits = os.fsdecode(
            repository.ask("rev-list", "--first-parent", newest, "--", *paths) or b""
        ).split()
        contents = list(repository.contents(f"{commit}:{path}" for commit in commits)) if commits else []
        content = file.read()
        return dropwhile(lambda version: version.content != content, map(Version, commits, contents))
