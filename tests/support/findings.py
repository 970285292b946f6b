"""All that a plan says of a stack, for tables that compare the whole of it."""

from support.files import SMALL
from talos_tenants.spec.problems import Refused


def error(setting, message, code="invalid-setting"):
    return ("mandatory", code, setting, message)


def missing(setting, message):
    return error(setting, message, "missing-setting")


def warning(setting, message):
    return ("advisory", "invalid-setting", setting, message)


def described(problems):
    return sorted((p.level, p.code.value, p.setting, p.message) for p in problems)


def findings(files, edits, config=SMALL, stack="acme-test"):
    """A refused stack's errors, or else its warnings. The edit `platform` holds the platform file's."""
    edits = dict(edits)
    if platform := edits.pop("platform", None):
        files.edit_platform(platform)
    try:
        return described(files.plan(config, edits, stack).warnings)
    except Refused as refused:
        return described(refused.problems)
