"""The kinds of harm that a legal change can do. They take levels and exemptions as rules do."""

from enum import StrEnum

from talos_tenants.spec.problems import Level

RISK_LEVEL: Level = "advisory"
"""Where the platform file sets none."""


class RiskKind(StrEnum):
    """Only `diff` judges these, since nothing else sees both sides of a change."""

    OUTAGE = "outage"
    DATA_LOSS = "data-loss"
    ACCESS = "access"
    CAPACITY = "capacity"
