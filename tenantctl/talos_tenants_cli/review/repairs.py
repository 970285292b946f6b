"""Finds what is likely deployed when `up` must have refused the base, so that no base blocks its repair."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from talos_tenants.spec.problems import Refused, blocking
from talos_tenants_cli.review.base import MOST_COMMITS, Base
from talos_tenants_cli.review.legality import illegal_changes
from talos_tenants_cli.review.revision import Revision, revision_in


def earlier_revisions(base: Base, stack: str) -> Iterator[Revision]:
    """Newest first, those that have no errors."""
    try:
        versions = base.history.versions(base.fleet.sources[stack], base.commit, with_platform=True)
    except Refused:
        return
    for version in islice(versions, MOST_COMMITS):
        fleet = base.history.before(version.commit)
        if fleet and stack not in fleet.sources:
            return
        if revision := revision_in(fleet, stack):
            yield revision


def as_an_earlier_release_planned(base: Base, stack: str) -> Revision | None:
    """Where the base's only errors are in what its patches hold. Such a release deployed those."""
    try:
        site = replace(base.fleet.site(stack), validates_patches=False)
        return Revision(base.fleet, base.fleet.plan(stack, site=site))
    except Refused:
        return None


def _is_illegal(old: Revision, new: Revision) -> bool:
    return bool(blocking(illegal_changes(old, new)))


def before_an_illegal_merge(base: Base, old: Revision, new: Revision) -> Revision | None:
    """The last revision that `up` took, if the base is illegal after it and the change is not."""
    if not _is_illegal(old, new):
        return None
    later = old
    for earlier in earlier_revisions(base, old.stack):
        if _is_illegal(earlier, later):
            return earlier if _is_illegal(earlier, old) and not _is_illegal(earlier, new) else None
        later = earlier
    return None
