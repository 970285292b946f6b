"""Image Factory schematics: their ids, and the addresses of their images."""

import hashlib
import re
from dataclasses import dataclass
from functools import lru_cache

from talos_tenants.spec.talos import Layered
from talos_tenants.spec.yaml_file import plain_scalar

PUBLIC_FACTORY = "https://factory.talos.dev"
_YAML_1_1_WORDS = re.compile(r"[yYnN]|[yY]es|YES|[nN]o|NO|[oO]n|ON|[oO]ff|OFF|[-+]?\d[\d_]*(:[0-5]?\d)+")
_YAML_SYNTAX = re.compile(r"""[#,\[\]{}&*!|>'"%@`].*|[-?:]|---.*|\.\.\..*|.*:""")


def _scalar(text: str) -> str:
    """As Go's encoder writes a string with no spaces, since the id is a hash of that text."""
    try:
        reads_as_text = plain_scalar(text) == text and not _YAML_1_1_WORDS.fullmatch(text)
    except ValueError:
        reads_as_text = False
    if not reads_as_text:
        return f'"{text}"'
    return "'" + text.replace("'", "''") + "'" if _YAML_SYNTAX.fullmatch(text) else text


@lru_cache(maxsize=256)
def schematic_text(extensions: tuple[str, ...], kernel_args: tuple[str, ...]) -> str:
    lines = []
    if kernel_args:
        lines += ["    extraKernelArgs:", *(f"        - {_scalar(item)}" for item in kernel_args)]
    if extensions:
        lines += ["    systemExtensions:", "        officialExtensions:"]
        lines += [f"            - {_scalar(item)}" for item in extensions]
    return "\n".join(["customization:", *lines, ""]) if lines else "customization: {}\n"


@dataclass(frozen=True, slots=True)
class Schematic:
    id: str
    version: str
    factory: str
    installers: str | None
    text: str | None
    """What to register with the factory, or None when it needs no registration."""

    @classmethod
    def of(cls, talos: Layered, version: str) -> "Schematic":
        text = schematic_text(talos.extensions, talos.kernel_args)
        custom = (talos.extensions or talos.kernel_args) and not talos.schematic_id
        return cls(
            id=talos.schematic_id or hashlib.sha256(text.encode()).hexdigest(),
            version=version,
            factory=talos.image_factory or PUBLIC_FACTORY,
            installers=talos.installer_repository,
            text=text if custom else None,
        )

    def image_url(self, file: str) -> str:
        return f"{self.factory}/image/{self.id}/{self.version}/{file}"

    def pxe_url(self, arch: str) -> str:
        host = "https://pxe.factory.talos.dev" if self.factory == PUBLIC_FACTORY else self.factory
        return f"{host}/pxe/{self.id}/{self.version}/metal-{arch}"

    def installer(self, platform: str) -> str:
        repository = self.installers or f"{self.factory.partition('://')[2]}/{platform}-installer"
        return f"{repository.rstrip('/')}/{self.id}:{self.version}"
