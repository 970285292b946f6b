"""What a tenant's run does about the walls, before its first write and after its autoscalers."""

from collections.abc import Sequence

import pulumi

from talos_tenants.engine.survey import Survey
from talos_tenants.engine.values import reported
from talos_tenants.live import walls
from talos_tenants.spec.problems import Refused, blocking


def check_walls(survey: Survey) -> None:
    """A preview only warns, since a pull request is previewed before the platform's stack is applied."""
    problems = walls.wall_problems(survey.deployed, survey.plan)
    if not pulumi.runtime.is_dry_run() and (errors := blocking(problems)):
        raise Refused(errors)
    for problem in problems:
        pulumi.log.warn(problem.summary)


def tie_secrets(survey: Survey, autoscalers: Sequence[pulumi.Resource]) -> None:
    def tie(_: object) -> None:
        with reported():
            walls.tie_secrets_to_autoscalers(survey.deployed, survey.plan)

    if not pulumi.runtime.is_dry_run() and any(item.retained for item in survey.plan.autoscalers):
        made = (each.id for each in autoscalers if isinstance(each, pulumi.CustomResource))
        pulumi.Output.all(*made).apply(tie)
