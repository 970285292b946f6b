"""Hides what looks like a secret in free-form settings, where no schema says which values are."""

import re
from functools import lru_cache
from typing import Any

from talos_tenants.deferred import Computed
from talos_tenants.talos.secret_fields import has_a_url_with_a_secret

REDACTED = "<redacted>"
_SECRET_PARTS = re.compile(
    "password|passwd|passphrase|secret|token|credential|(?:api|auth|access|private|license)key|connectionstring"
)
_SECRET_WORDS = {
    "auth",
    "authorization",
    "bearer",
    "creds",
    "dsn",
    "pass",
    "psk",
    "pw",
    "pwd",
    "salt",
    "webhook",
}
_KEY_WORDS = {"key", "keys"}
_PUBLIC_KEYS = {"public", "topology", "label"}
_ABOUT_A_SECRET = {"name", "namespace", "ref", "file", "path", "dir", "mode", "type", "ttl", "expiration"}
"""Last words of names such as `secretName` and `--token-auth-file`."""
_VERSION_KEYS = ("tag", "digest", "sha", "commit", "revision", "version")
_SWITCHES = ("", "true", "false")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ASSIGNMENT = re.compile(r"""(?<![-\w.])([-\w.]{1,100})["']?(?: {0,8}=|:(?=[\s"'])| (?=\S))""")
_RANDOM = re.compile(r"(?=.*\d)(?=.*[a-z])(?=.*[A-Z])[-\w+/=.]{24,}|[0-9a-f]{32,}", re.ASCII)
_KEY_MATERIAL = re.compile(
    r"://[^/@\s]+@|[?&]sig=|PRIVATE KEY|AGE-SECRET-KEY|hooks\.slack\.com/|\b(?:Bearer|Basic) \S{8}"
)


@lru_cache(maxsize=4096)
def _names_a_secret(name: str) -> bool:
    words = [word.lower() for word in _WORD.findall(name)]
    if not words or words[-1] in _ABOUT_A_SECRET or words[:2] == ["existing", "secret"]:
        return False
    is_a_key = words[-1] in _KEY_WORDS and _PUBLIC_KEYS.isdisjoint(words)
    return is_a_key or not _SECRET_WORDS.isdisjoint(words) or bool(_SECRET_PARTS.search("".join(words)))


def _hidden(value: Any, shown: str = REDACTED) -> Computed:
    """It still compares by its value, so a change to it is seen."""
    return Computed(value, lambda _: shown)


@lru_cache(maxsize=4096)
def redacted_text(text: str) -> str | Computed:
    """Of a flag, a variable or a file's content, all that follows a secret's name is hidden."""
    if has_a_url_with_a_secret(text) or _KEY_MATERIAL.search(text):
        name = re.match(r"[-\w.]{1,100}=", text)
        return _hidden(text, (name[0] if name else "") + REDACTED)
    for match in _ASSIGNMENT.finditer(text):
        value = text[match.end() : match.end() + 200]
        if value not in _SWITCHES and (_names_a_secret(match[1]) or _RANDOM.fullmatch(value)):
            return _hidden(text, text[: match.end()] + REDACTED)
    return text


def _holds_a_secret(parent: dict[str, Any], key: str) -> bool:
    if key == "key" and not {"effect", "operator"}.isdisjoint(parent):
        return False  # A taint, a toleration or a selector.
    # As in a container's `env`.
    name = parent.get("name") if key == "value" else key
    return isinstance(name, str) and _names_a_secret(name)


def _is_a_version(key: str, value: Any) -> bool:
    """A commit or a digest looks random, and is the very thing to review."""
    return key in _VERSION_KEYS and isinstance(value, str) and bool(re.fullmatch("[0-9a-f]{40,64}", value))


def _is_a_secrets_flag(item: Any) -> bool:
    """One whose value is the next argument."""
    return isinstance(item, str) and bool(re.fullmatch(r"--?[-\w.]{1,100}", item)) and _names_a_secret(item)


def redacted(tree: Any, *, is_secret: bool = False) -> Any:
    """A tree of the same shape, which `fill` turns into what may be shown."""
    if isinstance(tree, dict):
        return {
            key: value
            if not is_secret and _is_a_version(key, value)
            else redacted(value, is_secret=is_secret or _holds_a_secret(tree, key))
            for key, value in tree.items()
        }
    if isinstance(tree, list | tuple):
        pairs = zip([None, *tree], tree, strict=False)
        return [redacted(item, is_secret=is_secret or _is_a_secrets_flag(last)) for last, item in pairs]
    if isinstance(tree, bool) or not isinstance(tree, str | int | float) or tree in _SWITCHES:
        return tree
    if is_secret or (isinstance(tree, str) and _RANDOM.fullmatch(tree)):
        return _hidden(tree)
    return redacted_text(tree) if isinstance(tree, str) else tree
