"""The checker of the commands that judge a whole folder of stacks."""

from contextlib import suppress

from talos_tenants.plan.file_checks import FileChecks
from talos_tenants.plan.fleet import Fleet
from talos_tenants.plan.stack import StackPlan
from talos_tenants.spec.containment import contained
from talos_tenants.spec.problems import Problem, Refused
from talos_tenants_policy.checker import Checker


class FolderChecker(Checker):
    """Also judges the files, and lets no fault in judging one stack end the run."""

    def __init__(self, fleet: Fleet, base: Fleet | None = None) -> None:
        super().__init__(fleet, base=base)
        self.files = FileChecks(fleet)

    def check_alone(self, stack: str) -> tuple[StackPlan | None, list[Problem]]:
        try:
            with contained(self.fleet.file_name(stack)):
                plan, problems = super().check_alone(stack)
        except Refused as refused:
            self.ledger.record(stack, None)
            return None, refused.problems
        # A file that cannot be read has said so already.
        with suppress(Refused):
            problems += self.file_problems(stack)
        return plan, problems

    def file_problems(self, stack: str) -> list[Problem]:
        return list(self.files.of_stack(stack, self.fleet.config(stack)))

    def judge_among_others(self, stack: str) -> list[Problem]:
        try:
            with contained(self.fleet.file_name(stack)):
                return super().judge_among_others(stack)
        except Refused as refused:
            return refused.problems
