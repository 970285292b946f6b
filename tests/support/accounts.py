"""Acts as a tenant's deployer on a sandbox, or as its administrator."""

from talos_tenants.live.client import Api
from talos_tenants.live.connection.kubeconfig import current_context
from talos_tenants.yaml_text import dump, load_all

DEPLOYER = "talos-tenants-deployer"


def _kubeconfig(project, account):
    path = project.api.path(("v1", "ServiceAccount"), project.namespace, account)
    token = project.api.request("POST", f"{path}/token", {"spec": {}})["status"]["token"]
    config = load_all(project.sandbox.server().kubeconfig.read_text())[0]
    config["users"][0]["user"] = {"token": token}
    return config


def client_of(project, account=DEPLOYER):
    return Api(current_context(_kubeconfig(project, account)))


def become_deployer(project):
    (project.root / "deployer").write_text(dump(_kubeconfig(project, DEPLOYER)))
    project.env["KUBECONFIG"] = str(project.root / "deployer")


def become_administrator(project):
    project.env["KUBECONFIG"] = project.sandbox.environment()["KUBECONFIG"]
