"""Which stack file first had each trace."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from talos_tenants.origins.repository import Repository
from talos_tenants.origins.traces import traces_in
from talos_tenants.plan.fleet import stack_name
from talos_tenants.spec.encryption import key_id_in


@dataclass(slots=True)
class Origin:
    commit: str
    position: int
    stacks: list[str]
    """Several if one commit gave it to them all."""


class StackHistory:
    def __init__(self, folder: Path | None) -> None:
        self.origins: dict[bytes, Origin] = {}
        self._deleted_at: dict[str, int] = {}
        self.is_cut_short = False
        """Whether there is a repository, and it has more history than was read."""
        if folder and (repository := Repository.around(folder)):
            self._read(repository, folder)

    def _read(self, repository: Repository, folder: Path) -> None:
        changes = repository.changes(folder)
        self.is_cut_short = changes is None or not repository.has_whole_history()
        home, written = repository.relative(folder), []
        for position, change in enumerate(changes or ()):
            parent, _, name = change.path.rpartition("/")
            if (parent or ".") != home or (stack := stack_name(name)) is None:
                continue
            if change.blob:
                written.append((change.blob, change.commit, position, stack))
            else:
                self._deleted_at[stack] = position
        contents = repository.contents(blob for blob, *_ in written) if written else ()
        for content, (_, commit, position, stack) in zip(contents, written, strict=False):
            for trace in traces_in(content):
                if (origin := self.origins.get(trace)) is None:
                    self.origins[trace] = Origin(commit, position, [stack])
                elif origin.commit == commit:
                    origin.stacks.append(stack)

    def was_deleted_since(self, stack: str, origin: Origin) -> bool:
        return self._deleted_at.get(stack, -1) > origin.position

    @cached_property
    def key_ids(self) -> set[str]:
        """Those that a stack was ever encrypted under."""
        return set(filter(None, map(key_id_in, self.origins)))
