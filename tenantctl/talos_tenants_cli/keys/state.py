"""A stack's Pulumi state, as `pulumi stack export` gives it: with its secrets encrypted."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from talos_tenants.spec.encryption import Encryption
from talos_tenants.trees import Tree, dig, walk
from talos_tenants_cli.pulumi_cli import Environment, pulumi

_SIGNATURE, _OF_A_SECRET = "4dabf18193072939515e22adb298388d", "1b47061264138c4ac30d75fd1eb44270"


def stacks_with_state(project: Path, environment: Environment) -> set[str]:
    listed = json.loads(pulumi(project, "stack", "ls", "--json", environment=environment))
    return {stack["name"].rpartition("/")[2] for stack in listed}


@dataclass(frozen=True, repr=False)
class State:
    document: Tree

    @classmethod
    def read(cls, project: Path, stack: str, environment: Environment) -> "State":
        return cls(
            json.loads(pulumi(project, "stack", "export", f"--stack={stack}", environment=environment))
        )

    def write(self, project: Path, stack: str, environment: Environment) -> None:
        text = json.dumps(self.document)
        pulumi(project, "stack", "import", f"--stack={stack}", stdin=text, environment=environment)

    @property
    def encryption(self) -> Encryption:
        """Its provider is only a kind, such as `cloud` or `service`."""
        manager = dig(self.document, "deployment", "secrets_providers")
        if (kind := dig(manager, "type", default="passphrase")) != "passphrase":
            return Encryption(provider=kind)
        return Encryption(salt=dig(manager, "state", "salt", default=""))

    @property
    def has_pending_operations(self) -> bool:
        return bool(dig(self.document, "deployment", "pending_operations"))

    def reencrypt(self, salt: str, recode: Callable[[str], str]) -> None:
        self.document["deployment"]["secrets_providers"]["state"]["salt"] = salt
        for _, value in walk(self.document):
            if isinstance(value, dict) and value.get(_SIGNATURE) == _OF_A_SECRET:
                value["ciphertext"] = recode(value["ciphertext"])
