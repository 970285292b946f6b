"""Compares two fleets, stack by stack."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from talos_tenants.deferred import slots
from talos_tenants.plan import changes
from talos_tenants.plan.cluster import ClusterPlan
from talos_tenants.plan.edition_changes import other_effects
from talos_tenants.plan.fleet import Fleet, Source
from talos_tenants.plan.platform import plan_platform
from talos_tenants.plan.pool import PoolPlan
from talos_tenants.plan.stack import StackPlan, plan_at_edition
from talos_tenants.spec.problems import Code, Problem, Refused, blocking
from talos_tenants.trees import dig
from talos_tenants_cli.progress import progress
from talos_tenants_cli.review.grants import widened_grants
from talos_tenants_cli.review.keys import keys_handed_on, rekeyed_secrets
from talos_tenants_cli.review.pools import PoolChange, compare_pool, setting_changes
from talos_tenants_cli.review.walls import WallChanges
from talos_tenants_policy.checker import Checker
from talos_tenants_policy.claims import claims_of


@dataclass
class StackChange:
    name: str
    action: Literal["create", "delete", "update", "none"] = "none"
    reasons: list[str] = field(default_factory=list)
    """What changes outside the pools."""
    pools: list[PoolChange] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    parent: str | None = None
    is_platform: bool = False
    channel: str | None = None

    @property
    def refusals(self) -> list[Problem]:
        return blocking(self.problems)


@dataclass(frozen=True)
class FleetChange:
    stacks: list[StackChange]
    widened: list[str]

    @property
    def is_refused(self) -> bool:
        return any(stack.refusals for stack in self.stacks)


def _joiners(fleet: Fleet, plan: StackPlan) -> Iterator[str]:
    tenant = next(
        (name for name, t in fleet.platform.tenants.items() if t.namespace == plan.site.namespace), ""
    )
    for stack in fleet.stacks_of(tenant):
        try:
            if dig(fleet.config(stack).settings, "clusterRef", "name") == plan.record.name:
                yield stack
        except Refused:
            continue


def _edition_warnings(old: StackPlan, edition: int) -> Iterator[Problem]:
    """What it does besides rolling pools, which their own rows show."""
    try:
        effects = "; ".join(other_effects(old, plan_at_edition(old, edition)))
    except Refused:
        effects = (
            "change more than this can tell, since other settings change with it. See the manual's Editions"
        )
    if effects:
        yield Problem.of_rule(
            "edition-current", ("cluster", "edition"), f"edition {edition} will {effects}.", "advisory"
        )


def _changed_secrets(old: StackPlan, new: StackPlan) -> set[str]:
    before, after = old.config.secrets, new.config.secrets
    return {key for key in before.keys() & after.keys() if before[key] != after[key]}


def _changed_seed(old: StackPlan, new: StackPlan) -> Problem:
    if old.config.encryption != new.config.encryption:
        message = "is encrypted under another key. `pulumi up` refuses it unless its value is the same."
        return Problem(("seed",), message, Code.WRONG_SEED, "advisory")
    message = (
        "a new seed would give the cluster a new identity. "
        f"Restore it, or run `tenantctl rotate {new.site.stack} seed`."
    )
    return Problem(("seed",), message, Code.ILLEGAL_CHANGE)


def _cluster_reasons(old: ClusterPlan, new: ClusterPlan, changed_secrets: set[str]) -> list[str]:
    used = (slot.name for item in new.objects for slot in slots(item.body))
    uses_changed_secret = bool(changed_secrets) and not changed_secrets.isdisjoint(used)
    if old.objects == new.objects and old.settings.pki == new.settings.pki and not uses_changed_secret:
        return []
    reasons = []
    if (before := old.record.kubernetes_version) != (after := new.record.kubernetes_version):
        reasons.append(f"Kubernetes {before} → {after}")
    # The pools' own rows tell of these two.
    for key in setting_changes(old.settings, new.settings):
        if key != "kubernetesVersion" and not key.startswith("talos."):
            reasons.append(key)
    return reasons or ["a changed secret" if uses_changed_secret else "inherited settings"]


class Comparison:
    def __init__(self, base: Fleet | None, fleet: Fleet) -> None:
        same_platform = Source(fleet.platform_file.name, lambda: fleet.platform_file.content)
        self.base = base or Fleet(same_platform, {})
        self.fleet = fleet
        self.checker = Checker(fleet, base=base)
        self.walls = WallChanges(self.base, fleet)

    def _is_edited(self, name: str) -> bool:
        old, new = self.base.sources.get(name), self.fleet.sources.get(name)
        return not (old and new) or (old.read(), old.twin) != (new.read(), new.twin)

    def _affected(self) -> list[str]:
        """Stacks that may differ: edited ones, and all that a platform edit or an edited parent reaches."""
        old, new = self.base.sources, self.fleet.sources
        if self.base.platform != self.fleet.platform:
            return sorted({*old, *new})
        edited = set(filter(self._is_edited, {*old, *new}))
        tenants = {tenant for name in edited for tenant in self.fleet.platform.tenants_of(name)}
        siblings = (stack for tenant in tenants for stack in self.fleet.stacks_of(tenant))
        return sorted(edited | set(filter(self._may_join, siblings)))

    def _may_join(self, name: str) -> bool:
        try:
            return "clusterRef" in self.fleet.config(name).settings
        except Refused:
            return False

    def review(self, wanted: Iterable[str] = ()) -> FleetChange:
        if problems := list(keys_handed_on(self.base.platform, self.checker.copies)):
            raise Refused(self.fleet.platform_file.locate(problems))
        stacks = [self._compare(name) for name in progress(list(wanted) or self._affected(), "Comparing")]
        self._add_moved_walls(stacks, is_whole=not wanted)
        for stack in stacks:
            if (
                stack.name in self.fleet.sources
                and not stack.is_platform
                and self.checker.ledger.of(stack.name)
            ):
                stack.problems += self.fleet.locate(stack.name, self.checker.judge_among_others(stack.name))
            stack.problems = list(dict.fromkeys(stack.problems))
        return FleetChange(stacks, list(widened_grants(self.base.platform, self.fleet.platform)))

    def _add_moved_walls(self, stacks: list[StackChange], *, is_whole: bool) -> None:
        """An edit to a tenant's stack can change the platform's, whose own files are as they were."""
        compared = {stack.name: stack for stack in stacks}
        if not is_whole and self.fleet.platform.behaviour.builds_walls and any(s.is_platform for s in stacks):
            for name in self._affected():
                if name not in compared:
                    self._compare(name)
        for name, reason in self.walls.platform_stacks():
            if name not in compared and is_whole:
                stacks.append(compared.setdefault(name, self._compare(name)))
                stacks.sort(key=lambda stack: stack.name)
            if (change := compared.get(name)) and change.is_platform and change.action != "create":
                change.action = "update"
                change.reasons.append(reason)

    def _old_plan(self, name: str) -> StackPlan | None:
        if name not in self.base.sources:
            return None
        # After an edit to the platform file, most stack files are as they were and need reading once.
        reader = self.base if self._is_edited(name) else self.fleet
        return None if reader.is_platform_stack(name) else self.base.plan(name, reader.config(name))

    def _compare(self, name: str) -> StackChange:
        change, new = StackChange(name), None
        if name in self.fleet.sources:
            new, change.problems = self.checker.check_alone(name)
            if new is None:
                return change if change.refusals else self._compare_platform(change)
        try:
            old = self._old_plan(name)
        except Refused:
            self.walls.note(None, new)
            message = (
                "the base has errors here, so what rolls is unknown. Read `pulumi preview` before merging."
            )
            change.problems += self.fleet.locate(name, [Problem((), message, Code.UNKNOWN_BASE, "advisory")])
            change.action, change.reasons = "update" if new else "delete", ["cannot be compared"]
            return change
        self.walls.note(old, new)
        if new:
            change.channel = new.cluster.settings.channel if new.cluster else None
            change.parent = None if new.cluster else new.record.stack
        problems = self._compare_plans(change, old, new)
        change.problems += (self.fleet if new else self.base).locate(name, problems)
        return change

    def _compare_platform(self, change: StackChange) -> StackChange:
        name, change.is_platform = change.name, True
        new = plan_platform(self.fleet.platform, name, self.fleet.config(name))
        if name not in self.base.sources or not self.base.is_platform_stack(name):
            change.action, change.reasons = "create", ["the platform's stack"]
            return change
        old = plan_platform(self.base.platform, name, self.base.config(name))
        if old.site.management_name != new.site.management_name:
            message = (
                f"this would strip {old.site.management_name} of its roles and policies. Start a new stack."
            )
            change.problems += self.fleet.locate(
                name, [Problem(("managementCluster",), message, Code.ILLEGAL_CHANGE)]
            )
        elif old.objects != new.objects:
            change.action, change.reasons = "update", ["namespaces, roles, images or admission policies"]
        return change

    def _handed_over(self, stack: str, pool: PoolPlan) -> PoolPlan | None:
        """The pool as another stack had it before handing it to this one."""
        for other in self.base.stacks_of(self.fleet.tenant(stack)):
            for fleet in (self.base, self.fleet):
                try:
                    if dig(fleet.config(other).settings, "nodePools", pool.pool.name, "movedTo") == stack:
                        return self.base.plan(other).pools.get(pool.pool.name)
                except Refused:
                    continue
        return None

    def _declares(self, stack: str, pool: str) -> bool:
        try:
            return dig(self.fleet.config(stack).settings, "nodePools", pool) is not None
        except Refused:
            return False

    def _compare_plans(
        self, change: StackChange, old: StackPlan | None, new: StackPlan | None
    ) -> list[Problem]:
        before, after = dict(old.pools) if old else {}, new.pools if new else {}
        secrets = _changed_secrets(old, new) if old and new else set()
        rekeyed = self._rekeyed(change.name) if secrets else set()
        secrets -= rekeyed
        problems: list[Problem] = []
        for name in sorted({*before, *after}):
            was, now = before.get(name), after.get(name)
            was = was or (now and self._handed_over(change.name, now))
            if was and now:
                problems += changes.pool_changes(was.record, now.record)
            elif was and not was.pool.settings.moved_to:
                problems += changes.pool_removal(was.record)
            elif was and not self._declares(was.record.stack, name):
                problems.append(changes.abandoned_pool(was.record))
            elif now:
                problems += changes.pool_creation(now.record)
            change.pools.append(compare_pool(name, was, now, secrets))

        if old and old.cluster and not (new and new.cluster):
            problems += changes.cluster_removal(old.record, _joiners(self.fleet, old))
            change.reasons.append(f"the cluster {old.record.name} is deleted")
        elif new and new.cluster and not old:
            change.reasons.append(f"a new cluster on Kubernetes {new.record.kubernetes_version}")
        elif old and new:
            problems += self._compare_clusters(change, old, new, secrets)
        if rekeyed:
            change.reasons.append("its secrets move to its tenant's key, which replaces no node")
        if old and not new:
            self._keep_counting(old)
        if new is None:
            change.action = "delete"
        elif old is None:
            change.action = "create"
        elif change.reasons or any(pool.action != "none" for pool in change.pools):
            change.action = "update"
        return problems

    def _rekeyed(self, stack: str) -> set[str]:
        return rekeyed_secrets(self.base.file(stack).data, self.fleet.file(stack).data)

    def _keep_counting(self, removed: StackPlan) -> None:
        """Deleting a file destroys nothing, so a rename must not free quota."""
        tenant, extra = self.base.tenant(removed.site.stack), self.checker.ledger.extra
        if set(self.fleet.stacks_of(tenant)) - self.base.sources.keys():
            extra[tenant] = extra.get(tenant, Counter()) + claims_of(removed).usage

    def _compare_clusters(
        self, change: StackChange, old: StackPlan, new: StackPlan, secrets: set[str]
    ) -> Iterator[Problem]:
        if not (old.cluster and new.cluster):
            if (old.record.namespace, old.record.name) != (new.record.namespace, new.record.name):
                yield changes.other_cluster(old.record.name, new.record.name)
        else:
            # Pools keep their old version while the control plane upgrades.
            staying = [pool.record for name, pool in old.pools.items() if name in new.pools]
            yield from changes.cluster_changes(old.record, new.record, staying)
            if old.record.edition != new.record.edition:
                yield from _edition_warnings(old, new.record.edition)
            if "seed" in secrets and old.record.pki.rotating != "seed":
                yield _changed_seed(old, new)
            change.reasons += _cluster_reasons(old.cluster, new.cluster, secrets)
        if (
            not change.reasons
            and old.autoscalers != new.autoscalers
            and all(pool.action == "none" for pool in change.pools)
        ):
            change.reasons.append("its autoscalers")
