"""Runs `pulumi` for what only it can do: start a stack, encrypt a value, and reach the state."""

import secrets
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from talos_tenants.spec.problems import refuse

Environment = Mapping[str, str] | None
"""This process's own when None."""


def pulumi_command(*arguments: str) -> list[str]:
    if not shutil.which("pulumi"):
        raise refuse('pulumi is not on PATH. Install it, or run eval "$(tenantctl sandbox env)".')
    return ["pulumi", "--non-interactive", *arguments]


def pulumi(project: Path, *arguments: str, stdin: str = "", environment: Environment = None) -> str:
    result = subprocess.run(
        pulumi_command(*arguments),
        cwd=project,
        env=environment,
        input=stdin,
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode:
        raise refuse(f"`pulumi {' '.join(arguments[:2])}` failed: {' '.join(result.stderr.split())}")
    return result.stdout


def set_fresh_seed(project: Path, stack: str, key: str, environment: Environment = None) -> None:
    # On standard input, where other processes cannot see it.
    arguments = ("config", "set", "--secret", f"--stack={stack}", key)
    pulumi(project, *arguments, stdin=secrets.token_urlsafe(48), environment=environment)
