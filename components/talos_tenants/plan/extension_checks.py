"""Whether a pool's extensions will be in its image."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from talos_tenants.backends.contract import Pool
from talos_tenants.spec.extensions import OFFICIAL_EXTENSIONS
from talos_tenants.spec.problems import Problem, listing, suggestion
from talos_tenants.talos.schematic import PUBLIC_FACTORY
from talos_tenants.trees import dotted

_MOST_UNKNOWN = 5
"""For one list, since each suggestion takes time."""


def _left_out_of_the_schematic(pool: Pool[Any]) -> Iterator[Problem]:
    blocks = pool.talos.blocks
    fixed_at = max(index for index, (_, block) in enumerate(blocks) if block.schematic_id)
    held = {name for _, block in blocks[: fixed_at + 1] for name in block.extensions}
    for path, block in blocks[fixed_at + 1 :]:
        if lost := set(block.extensions) - held:
            message = (
                f"the schematicId of {dotted(blocks[fixed_at][0])} fixes the image, so this does not add "
                f"{listing(lost)}. Beside this list, set the schematicId of an image that holds it."
            )
            yield pool.cluster.behaviour.doubtful(Problem((*path, "extensions"), message))


def _unknown(pool: Pool[Any]) -> Iterator[Problem]:
    for path, block in pool.talos.blocks:
        unknown = (entry for entry in enumerate(block.extensions) if entry[1] not in OFFICIAL_EXTENSIONS)
        for index, name in islice(unknown, _MOST_UNKNOWN):
            message = (
                f"this release knows no official extension {name}, and the factory builds no image with one "
                f"that it lacks. {suggestion(name, OFFICIAL_EXTENSIONS)}"
            )
            # Never an error, since a later Talos may have it.
            yield Problem((*path, "extensions", index), message, level="advisory")


def extension_problems(pool: Pool[Any]) -> Iterator[Problem]:
    """For a pool whose image comes from a factory. A cloud's is imported, and may hold anything."""
    if pool.talos.schematic_id:
        yield from _left_out_of_the_schematic(pool)
    elif pool.schematic.factory == PUBLIC_FACTORY and not OFFICIAL_EXTENSIONS.issuperset(
        pool.talos.extensions
    ):
        yield from _unknown(pool)
