"""What a paused pool's nodes run. Its file says only what they will run, so git history is asked."""

from dataclasses import dataclass

from talos_tenants.plan.fleet import Fleet
from talos_tenants.spec.problems import Refused
from talos_tenants.spec.stack import read_config
from talos_tenants.spec.yaml_file import YamlFile
from talos_tenants_cli.review.base import Base
from talos_tenants_cli.review.handovers import Holders
from talos_tenants_cli.review.revision import Revision, revision_in


@dataclass(frozen=True)
class Running:
    revision: Revision | None
    """The last in which the pool was not paused. None when nothing at hand tells."""
    has_started: bool = True
    """Cluster API makes no machine for a pool that has been paused from the start."""


def _is_paused(content: bytes, pool: str) -> bool | None:
    """None for a file with errors, which `up` refused, and which so changed nothing."""
    try:
        settings, problems = read_config(YamlFile.parse("", content).data).validated
    except Refused:
        return None
    if problems or settings is None:
        return None
    return pool in settings.node_pools and settings.node_pools[pool].paused


def _pausing_commit(base: Base, fleet: Fleet, stack: str, pool: str, newest: str) -> str | None:
    """The first after the last version that had the pool running, or did not have it."""
    commit = None
    for version in base.history.versions(fleet.sources[stack], newest):
        if _is_paused(version.content, pool) is False:
            break
        commit = version.commit
    return commit


def running_in(base: Base, revision: Revision, pool: str) -> Running:
    newest = base.commit
    while revision.plan.pools[pool].pool.settings.paused:
        stack, cluster = revision.stack, revision.plan.record.name
        commit = _pausing_commit(base, revision.fleet, stack, pool, newest)
        if commit is None or (fleet := base.history.before(commit)) is None:
            return Running(None)
        earlier, newest = revision_in(fleet, stack), f"{commit}^"
        if not (earlier and pool in earlier.plan.pools):
            holders = Holders(fleet).of_pool(revision.fleet.tenant(stack), cluster, pool)
            if not holders:
                # A file that came with its pause may be of a cluster that ran before: it was imported.
                return Running(None, has_started=earlier is None)
            earlier = revision_in(fleet, holders[0])
        if earlier is None:
            return Running(None)
        revision = earlier
    return Running(revision)
