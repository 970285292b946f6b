"""The shell steps of the workflows that `tenantctl init` writes, run against the sandbox."""

import json
import shutil

import jwt

from support.files import tenantctl
from support.keys import ROOT_KEY, PulumiSpy, commit
from support.workflows import job_of, run_step
from talos_tenants.yaml_text import load_all
from talos_tenants_cli.keys.derive import derive_key


def shell_step(project, workflow, job, contexts):
    return run_step(
        job_of(project.root / "fleet", workflow, job)["steps"], project.root, project.env, contexts
    )


def test_apply_and_drift_run_a_tenant_with_its_own_key_and_account(project):
    tenantctl("init", project.root / "fleet")
    project.env["TALOS_TENANTS_ROOT_KEY"] = ROOT_KEY
    project.ctl("new", "acme-a")
    del project.env["TALOS_TENANTS_ROOT_KEY"]
    project.edit("acme-a", {"cluster.deletionProtection": False})
    project.write("platform", {"managementCluster": "dc1"})
    commit(project)
    real = shutil.which("pulumi", path=project.env["PATH"])
    spy = PulumiSpy(project.root, f"os.execv({real!r}, [{real!r}, *sys.argv[1:]])")
    project.env["PATH"] = f"{spy.folder}:{project.env['PATH']}"
    fleet_kubeconfig = project.sandbox.server().kubeconfig.read_text()

    def pulumi_job(stack, workflow, job):
        caller = job_of(project.root / "fleet", workflow, job)
        contexts = {
            "matrix.stack": stack,
            "inputs.command": caller["with"]["command"],
            "vars.PULUMI_BACKEND_URL": project.env["PULUMI_BACKEND_URL"],
            "secrets.TALOS_TENANTS_ROOT_KEY": ROOT_KEY,
            "secrets.KUBECONFIG_YAML": fleet_kubeconfig,
        }
        return shell_step(project, "pulumi", "stacks", contexts)[0]

    waves = json.loads(shell_step(project, "apply", "changed", {})[1]["waves"])
    assert [[job["stack"] for job in wave] for wave in waves] == [["platform"], ["acme-a"], [], [], []]
    try:
        assert "shared-credential" not in pulumi_job("platform", "apply", "wave-1")
        assert "shared-credential" not in pulumi_job("acme-a", "apply", "wave-2")
        assert project.get("MachineDeployment", "acme-a-general")
        jobs = json.loads(shell_step(project, "drift", "all", {})[1]["jobs"])
        pulumi_job(jobs[-1]["stack"], "drift", "drift")
    finally:
        # Its admission policies hold for the whole sandbox.
        project.env["PULUMI_CONFIG_PASSPHRASE"] = derive_key(ROOT_KEY, "_platform")
        project.destroy("platform")

    runs = spy.runs("acme-a")
    assert [run["arguments"][0] for run in runs] == ["stack", "up", "stack", "preview"]
    fleet_secrets = load_all(fleet_kubeconfig)[0]["users"][0]["user"].values()
    assert not any(secret in json.dumps(runs) for secret in (ROOT_KEY, *fleet_secrets))
    assert {run["environment"]["PULUMI_CONFIG_PASSPHRASE"] for run in runs} == {derive_key(ROOT_KEY, "acme")}
    claims = jwt.decode(runs[1]["files"]["token"], options={"verify_signature": False})
    assert claims["sub"] == f"system:serviceaccount:{project.namespace}:talos-tenants-deployer"
    assert claims["exp"] - claims["iat"] == 900
