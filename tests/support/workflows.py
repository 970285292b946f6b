"""Runs the shell steps of the workflows that `tenantctl init` writes, as GitHub would."""

import subprocess

from support.files import read
from support.keys import ROOT_KEY


def job_of(repository, workflow, job):
    return read(repository / f".github/workflows/{workflow}.yml")["jobs"][job]


def run_step(steps, folder, environment, contexts=None, status=0):
    """The first shell step, with `contexts` for its expressions. Gives its log and its outputs."""
    step = next(step for step in steps if "run" in step)
    assert "${{" not in step["run"], "an expression in a script is shell injection"
    inherited = {k: v for k, v in environment.items() if "PASSPHRASE" not in k and k != "KUBECONFIG"}
    own = {name: (contexts or {}).get(value.strip("${} "), "") for name, value in step.get("env", {}).items()}
    (outputs := folder / "outputs").write_text("")
    result = subprocess.run(
        ["bash", "-e", "-c", step["run"]],
        cwd=folder,
        env={**inherited, **own, "GITHUB_OUTPUT": str(outputs)},
        capture_output=True,
        text=True,
        check=False,
    )
    log = result.stdout + result.stderr
    assert result.returncode == status and ROOT_KEY not in log and "tenant-key." not in log, log
    return log, dict(line.split("=", 1) for line in outputs.read_text().splitlines())
