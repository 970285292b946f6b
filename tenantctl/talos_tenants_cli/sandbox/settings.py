"""What a sandbox was started as. Its processes read this from its folder."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

FILE = "sandbox.json"


@dataclass(frozen=True)
class Choices:
    """What cannot change while the sandbox has data."""

    name: str
    profile: str
    real_schemas: bool
    tenants: bool
    """Whether each tenant's API server runs."""
    real: dict[str, str] = field(default_factory=dict)
    """The real controllers' programs, by name."""
    private: bool = False
    """Whether those run in a network of their own."""


@dataclass(frozen=True)
class SandboxSettings:
    choices: Choices
    tools: str
    ports: dict[str, int]
    """On loopback: the stand-ins' own servers, and each real controller's webhooks."""

    def write(self, folder: Path) -> None:
        (folder / FILE).write_text(json.dumps(asdict(self)))

    @classmethod
    def read(cls, folder: Path) -> "SandboxSettings | None":
        """None also for a sandbox that an earlier release started."""
        data = json.loads((folder / FILE).read_text()) if (folder / FILE).exists() else {}
        return cls(Choices(**data["choices"]), data["tools"], data["ports"]) if "choices" in data else None
