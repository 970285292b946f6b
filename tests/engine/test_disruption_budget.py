"""A control plane's PodDisruptionBudget, under an account that may write one and an account that may not."""

from support.deployer import deployer_without_budgets
from support.files import REMOVE, SMALL
from support.project import eventually
from talos_tenants.manifests.objects import bare

BUDGET = "PodDisruptionBudget"


def test_an_account_with_no_right_to_the_budget_skips_it_and_leaves_it_and_destroys(project):
    stack, administrator, deployer = (
        project.stack,
        project.env["KUBECONFIG"],
        deployer_without_budgets(project),
    )
    project.env["KUBECONFIG"] = deployer
    output = " ".join(project.deploy(stack, SMALL, {"nodePools": REMOVE}).split())
    assert f"skipped the {BUDGET} {stack}: this account may not" in output
    assert "run `pulumi up` on the platform's stack" in output
    assert project.items(BUDGET) == []

    project.env["KUBECONFIG"] = administrator
    # Kubernetes would evict no pod that this and ours both covered.
    everything = project.api.create(
        bare("policy/v1", BUDGET, "by-hand", project.namespace, spec={"maxUnavailable": 1, "selector": {}})
    )
    assert "by-hand, which no stack made" in " ".join(project.up(stack).split())
    assert project.get(BUDGET, stack) is None
    project.api.delete(everything)
    assert "skipped" not in project.up(stack)
    selector = project.get(BUDGET, stack)["spec"]["selector"]["matchLabels"]
    assert len(project.items("Pod", ",".join(map("=".join, selector.items())))) == 2

    project.env["KUBECONFIG"] = deployer
    assert "skipped" in project.pulumi(stack, "preview", "--expect-no-changes")
    project.assert_idle(stack, "--refresh")
    assert project.get(BUDGET, stack)
    project.destroy(stack)
    eventually(lambda: not project.items(BUDGET))
