"""The CrossGuard pack: `pulumi up --policy-pack policy`."""

from pathlib import Path

from talos_tenants_policy.pack import serve

serve(Path(__file__).resolve().parent.parent / "stacks")
