"""A deployer account, with no platform stack."""

from talos_tenants.manifests.api_versions import RBAC
from talos_tenants.manifests.objects import bare
from talos_tenants.manifests.rbac import named, service_account
from talos_tenants.plan.deployer import DEPLOYER, deployer_rules
from talos_tenants.yaml_text import dump, load_all


def deployer_without_budgets(project):
    """The kubeconfig of an account whose Role, like the released one, leaves them out."""
    platform, home = project.fleet().platform, project.namespace
    rules = deployer_rules(platform.tenants["acme"], platform.management_clusters["dc1"])
    binding = {"roleRef": named("Role", DEPLOYER), "subjects": [service_account(DEPLOYER, home)]}
    project.api.apply(
        bare(RBAC, "Role", DEPLOYER, home, rules=[r for r in rules if "policy" not in r["apiGroups"]])
    )
    project.api.apply(bare(RBAC, "RoleBinding", DEPLOYER, home, **binding))
    project.api.apply(bare("v1", "ServiceAccount", DEPLOYER, home))
    path = project.api.path(("v1", "ServiceAccount"), home, DEPLOYER)
    config = load_all(project.sandbox.server().kubeconfig.read_text())[0]
    config["users"][0]["user"] = {
        "token": project.api.request("POST", f"{path}/token", {"spec": {}})["status"]["token"]
    }
    (project.root / "deployer").write_text(dump(config))
    return str(project.root / "deployer")
