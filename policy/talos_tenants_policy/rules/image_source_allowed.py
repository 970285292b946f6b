"""Talos images come from the management cluster's factory, or from one in the grant."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from talos_tenants.plan.stack import StackPlan
from talos_tenants.spec.problems import listing
from talos_tenants.talos.schematic import PUBLIC_FACTORY
from talos_tenants.trees import Tree, dig
from talos_tenants_policy.rule import Rule, RuleContext, Violation
from talos_tenants_policy.shapes import vm_spec


def _factories(context: RuleContext) -> list[str]:
    own = context.site.management.talos.image_factory or PUBLIC_FACTORY
    return [own, *(factory.rstrip("/") for factory in context.grants.image_factories)]


def _refusal(context: RuleContext, source: str) -> str:
    return f"{context.tenant} may not take images from {source}. Allowed: {listing(_factories(context))}."


def _is_allowed(context: RuleContext, url: str) -> bool:
    # Segment by segment, so that a * in a host cannot match into a path.
    parts = url.split("/")
    patterns = (factory.split("/") for factory in _factories(context))
    return ".." not in parts and any(
        len(parts) >= len(pattern) and all(map(fnmatchcase, parts, pattern)) for pattern in patterns
    )


def on_object(context: RuleContext, body: Tree) -> Iterator[Violation]:
    volumes = (
        [body] if body["kind"] == "DataVolume" else dig(vm_spec(body), "dataVolumeTemplates", default=[])
    )
    disks = dig(vm_spec(body), "template", "spec", "volumes", default=[])
    sources = [
        dig(source, "url")
        for volume in volumes
        for source in dig(volume, "spec", "source", default={}).values()
    ]
    for url in filter(None, [*sources, *(dig(disk, "containerDisk", "image") for disk in disks)]):
        if not _is_allowed(context, str(url)):
            yield ("talos", "imageFactory"), _refusal(context, str(url).partition("/image/")[0])


def on_plan(context: RuleContext, plan: StackPlan) -> Iterator[Violation]:
    platform_installers = context.site.management.talos.installer_repository
    for planned in plan.pools.values():
        schematic, path = planned.pool.schematic, (*planned.pool.path, "talos")
        if not _is_allowed(context, schematic.factory):
            yield (*path, "imageFactory"), _refusal(context, schematic.factory)
        installers = schematic.installers
        if (
            installers
            and installers != platform_installers
            and not _is_allowed(context, f"https://{installers}")
        ):
            yield (*path, "installerRepository"), _refusal(context, installers)


RULE = Rule("image-source-allowed", __doc__, on_object=on_object, on_plan=on_plan)
