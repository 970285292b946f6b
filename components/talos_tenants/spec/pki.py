"""Where a cluster's Talos identity comes from, and how far each rotation has come."""

from datetime import date
from typing import Annotated, Literal, Self

from pydantic import model_validator

from talos_tenants.spec.bounds import Advised
from talos_tenants.spec.effects import Caveat
from talos_tenants.spec.fields import (
    IN_PLACE,
    NESTED,
    REFUSED,
    REQUIRED,
    RESTARTS,
    ROLLS,
    Count,
    Day,
    Model,
    Name,
    Seconds,
    matching,
    setting,
)
from talos_tenants.spec.reach import OWN, PARTS

TalosRole = Literal["os:admin", "os:operator", "os:reader", "os:etcd:backup"]
TokenId = Annotated[str, matching(r"[a-z0-9]{6}", "the six characters before a token's dot")]
MIN_SEED_LENGTH = 32
_FROM_ONE = Advised(
    "generations count from 1. Raise it with `tenantctl rotate`, as for any rotation.", least=1
)
_FEW_TOKENS = Advised(
    "one Secret lists every earlier token, and it holds 1 MiB. Keep this to 1000, in steps of one.", most=1000
)
_MOST_TOKENS = 10_000
"""That Secret is full well before."""


class Operator(Model):
    name: Name = setting(REQUIRED, "The key in the `talosconfigs` output.", IN_PLACE, OWN)
    role: TalosRole = setting(REQUIRED, "The Talos API role.", IN_PLACE, OWN)
    lifetime: Seconds = setting(30 * 86400, "An `up` in its last third renews it.", IN_PLACE, OWN, ge=3600)


class Generations(Model):
    """Counters that rise with each rotation. That of a derived secret labels its derivation."""

    ca: Count = setting(
        1, "The Talos CA. It rises only at the end of a staged rotation.", ROLLS, OWN, advised=[_FROM_ONE]
    )
    machine_token: Count = setting(
        1, "The token that workers show the signer.", ROLLS, OWN, advised=[_FROM_ONE]
    )
    bootstrap_token: Count = setting(
        1, "The token that kubelets join with.", ROLLS, OWN, advised=[_FROM_ONE, _FEW_TOKENS], le=_MOST_TOKENS
    )
    signer: Count = setting(1, "The signer's own key.", RESTARTS, OWN, advised=[_FROM_ONE])
    access: Count = setting(
        1,
        "The kubeconfigs of `tenantctl kubeconfig`. Raising it voids them all.",
        IN_PLACE,
        OWN,
        advised=[_FROM_ONE],
    )
    kubernetes_ca: Count = setting(
        1,
        "Raise it yourself, to acknowledge that Kamaji has a new Kubernetes CA.",
        ROLLS,
        OWN,
        advised=[_FROM_ONE],
    )


_STARTING_ROLLS = Caveat(ROLLS, "Starting a rotation rolls nodes.")


class Rotation(Model):
    of: Literal["ca", "seed"] = setting(
        REQUIRED, "`seed` takes the next CA from `nextSeed`.", REFUSED, OWN, caveat=_STARTING_ROLLS
    )
    stage: Literal["trust", "issue"] = setting(
        REQUIRED,
        "`trust` adds the next CA to workers; `issue` then signs with it.",
        RESTARTS,
        OWN,
        caveat=_STARTING_ROLLS,
    )
    issued_on: Day = setting(
        REQUIRED, "When the next CA's ten years begin.", REFUSED, OWN, caveat=_STARTING_ROLLS
    )


class PkiSettings(Model):
    source: Literal["seed", "generated", "existing"] = setting(
        "seed",
        "The secret `seed`, random bytes in the state, or an adopted cluster's Secrets.",
        REFUSED,
        OWN,
        caveat=Caveat(ROLLS, "Only the last step of a rotation of the seed may change it."),
    )
    issued_on: Day = setting(date(2026, 1, 1), "When the CA's ten years begin. It keeps its key.", ROLLS, OWN)
    signer_issued_on: Day | None = setting(
        None, "When the signer's certificate begins, if later than the CA.", RESTARTS, OWN
    )
    operators: list[Operator] = setting(
        list, "Talos API credentials, exported as talosconfigs.", IN_PLACE, PARTS
    )
    generations: Generations = setting(Generations, "How often each secret was rotated.", NESTED, PARTS)
    rotation: Rotation | None = setting(None, "A staged rotation under way.", NESTED, PARTS)
    keep_previous_bootstrap_token: bool = setting(
        False, "Keep the last generation's token valid while pools roll.", IN_PLACE, OWN
    )
    retired_token_ids: list[TokenId] = setting(list, "Adopted bootstrap tokens to expire.", IN_PLACE, OWN)

    @model_validator(mode="after")
    def _check(self) -> Self:
        names = [operator.name for operator in self.operators]
        if len(set(names)) != len(names):
            raise ValueError("two operators have the same name. Rename one.")
        if self.source == "existing" and self.rotation and self.rotation.of == "ca":
            raise ValueError("an adopted CA has no next generation. Run `tenantctl rotate STACK seed`.")
        return self
