"""The values that an older key still opens in git history, and the command that replaces each."""

import shlex
from collections.abc import Iterator
from typing import Any

from talos_tenants.origins.traces import setting_of
from talos_tenants.spec.encryption import ciphertexts
from talos_tenants.trees import dotted
from talos_tenants_cli.keys.cipher import Mark, mark_of


def exposed_secrets(stack: str, document: Any) -> Iterator[str]:
    for path, text in ciphertexts(document):
        if mark_of(text) is not Mark.EXPOSED:
            continue
        name = dotted(setting_of(path))
        rotate = shlex.join(["tenantctl", "rotate", stack, "seed"])
        if name == "seed":
            yield f"{stack}: seed: {rotate}"
        elif name == "nextSeed":
            yield f"{stack}: nextSeed: finish the rotation that uses it, and then start another: {rotate}"
        else:
            command = ["pulumi", "config", "set", "--secret", f"--stack={stack}", "--path", "--", name]
            yield f"{stack}: {name}: revoke it where it was issued, and then: {shlex.join(command)}"
