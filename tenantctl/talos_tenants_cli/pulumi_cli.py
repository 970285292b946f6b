"""Runs `pulumi` for the two things that only it can do: start a stack, and encrypt a value."""

import secrets
import shutil
import subprocess
from pathlib import Path

from talos_tenants.spec.problems import refuse


def pulumi(project: Path, *arguments: str, stdin: str = "") -> str:
    if not shutil.which("pulumi"):
        raise refuse('pulumi is not on PATH. Install it, or run eval "$(tenantctl sandbox env)".')
    command = ["pulumi", "--non-interactive", *arguments]
    result = subprocess.run(command, cwd=project, input=stdin, capture_output=True, text=True, check=False)
    if result.returncode:
        raise refuse(f"`pulumi {' '.join(arguments[:2])}` failed: {' '.join(result.stderr.split())}")
    return result.stdout


def set_fresh_seed(project: Path, stack: str, key: str) -> None:
    # On standard input, where other processes cannot see it.
    pulumi(project, "config", "set", "--secret", f"--stack={stack}", key, stdin=secrets.token_urlsafe(48))
