"""Deploys the tenant, or the platform, that the selected stack describes."""

from pathlib import Path

import talos_tenants

talos_tenants.run(Path(__file__).parent / "stacks")
