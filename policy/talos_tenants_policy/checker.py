"""Runs the rules, at the levels and with the exemptions that the platform file gives."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import UTC, date, datetime
from ipaddress import ip_network

from talos_tenants.manifests.objects import Object
from talos_tenants.plan.fleet import Fleet
from talos_tenants.plan.stack import StackPlan
from talos_tenants.spec.problems import Level, Problem, Refused, listing, suggestion
from talos_tenants.spec.references import missing_secrets
from talos_tenants.trees import Path, Tree
from talos_tenants_policy.claims import Ledger, claims_of
from talos_tenants_policy.rule import Finding, Review, Rule
from talos_tenants_policy.rules import RULES


def today() -> date:
    return datetime.now(UTC).date()


class Checker:
    def __init__(self, fleet: Fleet, day: date | None = None) -> None:
        self.fleet, self.day, self.ledger = fleet, day or today(), Ledger(fleet)
        policy, names = fleet.platform.policy, [rule.name for rule in RULES]
        named: dict[Path, str] = {("policy", "levels", name): name for name in policy.levels}
        named |= {("policy", "exemptions", n, "rule"): item.rule for n, item in enumerate(policy.exemptions)}
        unknown = [
            Problem(p, f"there is no such rule. {suggestion(n, names)}")
            for p, n in named.items()
            if n not in names
        ]
        if unknown:
            raise Refused(fleet.platform_file.locate(unknown))

    def level(self, rule: Rule, stack: str) -> Level | None:
        policy = self.fleet.platform.policy
        level = policy.levels.get(rule.name, rule.level)
        if level == "disabled":
            return None
        exempt = any(
            (e.rule, e.stack) == (rule.name, stack) and self.day <= e.until for e in policy.exemptions
        )
        # An exempt violation stays in sight.
        return "advisory" if exempt else level

    def review(self, stack: str) -> Review:
        return Review(self.fleet.platform, self.fleet.tenant(stack), self.fleet.site(stack), self.day)

    def _run(self, stack: str, findings_of: Callable[[Rule], Iterable[Finding]]) -> Iterator[Problem]:
        for rule in RULES:
            is_disabled = self.fleet.platform.policy.levels.get(rule.name) == "disabled"
            findings = [] if is_disabled else list(findings_of(rule))
            if findings and (level := self.level(rule, stack)):
                yield from (Problem(path, message, rule.name, level) for path, message in findings)

    def judge_objects(self, review: Review, objects: Iterable[tuple[Path, Tree]]) -> Iterator[Problem]:
        placed = list(objects)

        def findings(rule: Rule) -> Iterator[Finding]:
            for path, body in placed if rule.on_object else ():
                yield from (((*path, *more), text) for more, text in rule.on_object(review, body))  # type: ignore[misc]

        return self._run(review.site.stack, findings)

    def judge_hand_written(self, review: Review, body: Tree) -> list[Problem]:
        def findings(rule: Rule) -> Iterable[Finding]:
            return rule.on_hand_written(review, self.ledger, body) if rule.on_hand_written else ()

        return [*self.judge_objects(review, [((), body)]), *self._run(review.site.stack, findings)]

    def judge_plan(self, plan: StackPlan) -> list[Problem]:
        """All that can be said of one stack alone."""
        review = self.review(plan.site.stack)
        self.ledger.record(plan.site.stack, claims_of(plan))
        objects = [(path, item.body) for path, item in plan.placed_objects() if not is_platforms(plan, item)]
        objects += [
            (pool.pool.path, item.body) for pool in plan.pools.values() for item in pool.machines.judged
        ]
        return [
            *self.judge_objects(review, objects),
            *self._run(plan.site.stack, lambda rule: rule.on_plan(review, plan) if rule.on_plan else ()),
        ]

    def judge_among_others(self, stack: str) -> list[Problem]:
        review = self.review(stack)
        found = self._run(stack, lambda rule: rule.on_fleet(review, self.ledger) if rule.on_fleet else ())
        return [*found, *self._conflicts(review)]

    def _conflicts(self, review: Review) -> Iterator[Problem]:
        """These cannot work whatever the platform grants, so no level or exemption lifts them."""
        stack, claims = review.site.stack, self.ledger.of(review.site.stack)
        for thing, path in claims.exclusive.items() if claims else ():
            if rivals := self.ledger.rivals(review.tenant, stack, thing):
                way_out = "Rename one" + (
                    ", or hand it over with movedTo" if thing.startswith("the pool") else ""
                )
                yield Problem(path, f"{thing} is also in {listing(rivals)}. {way_out}.", "not-the-owner")
        for cluster, site, cidr, path in claims.ranges if claims else ():
            for other in self.fleet.stacks_of(review.tenant):
                theirs = self.ledger.of(other) if other != stack else None
                for its_cluster, its_site, its_cidr, _ in theirs.ranges if theirs else ():
                    if (
                        cluster == its_cluster
                        and site != its_site
                        and ip_network(cidr).overlaps(ip_network(its_cidr))
                    ):
                        yield Problem(
                            path, f"{cidr} overlaps {its_cidr} of the site {its_site} in {other}. Move one."
                        )

    def check_alone(self, stack: str) -> tuple[StackPlan | None, list[Problem]]:
        """The plan, unless the stack has errors or is the platform's."""
        try:
            if self.fleet.is_platform_stack(stack):
                from talos_tenants.plan.platform import plan_platform

                self.ledger.record(stack, None)
                plan_platform(self.fleet.platform, stack, self.fleet.config(stack))
                return None, []
            plan = self.fleet.plan(stack)
        except Refused as refused:
            self.ledger.record(stack, None)
            return None, self.fleet.locate(stack, refused.problems)
        # Only `pulumi up` needs the value, so a pull request may come before the secret.
        missing = [
            replace(p, level="advisory") for p in missing_secrets(plan.config.settings, plan.config.secrets)
        ]
        return plan, self.fleet.locate(stack, [*self.judge_plan(plan), *missing])

    def check(self, stacks: Iterable[str]) -> dict[str, list[Problem]]:
        problems, planned = {}, []
        for stack in stacks:
            plan, problems[stack] = self.check_alone(stack)
            planned += [stack] if plan else []
        for stack in planned:
            problems[stack] += self.fleet.locate(stack, self.judge_among_others(stack))
        return {stack: list(dict.fromkeys(found)) for stack, found in problems.items()}


def is_platforms(plan: StackPlan, item: Object) -> bool:
    """An autoscaler beside the platform's credentials. `location-allowed` judges the pools that need it."""
    return item.namespace != plan.site.namespace and any(item is own for own in plan.autoscalers)
