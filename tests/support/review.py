"""`tenantctl diff` over one change, in each of its formats."""

import json

from support.files import SMALL

POOL = "nodePools.general"
SEEDED = {"seed": {"secure": "a ciphertext"}}


def output(files, form="text", status=0, base=None):
    """With what goes to stderr."""
    return files.ctl("diff", "--base", base or files.root / "base", "--format", form, status=status).output


def report(files, status=0, base=None):
    return json.loads(output(files, "json", status, base))


def edit(files, edits, before=None, config=SMALL, status=0):
    """What `diff` says of one edit to the stack acme-a."""
    files.write("acme-a", config, before)
    files.snapshot()
    files.edit("acme-a", edits)
    return files.diff(status=status)["acme-a"]


def rules(problems):
    return [problem["rule"] for problem in problems]
