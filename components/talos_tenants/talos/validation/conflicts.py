"""What Talos refuses between parts of a config that are each in order."""

from collections.abc import Iterator

from talos_tenants.talos.patches import Documents
from talos_tenants.talos.validation.network_documents import LINK_DOCUMENTS
from talos_tenants.talos.validation.shapes import Fault, Reader, is_unknown_offline
from talos_tenants.talos.validation.values import as_text, is_on, seconds_of
from talos_tenants.trees import Tree, TreePath, dig, dotted

_NETWORK: TreePath = ("machine", "network")
_TIME: TreePath = ("machine", "time")
_KINDS_THAT_SHARE_NAMES = [set(LINK_DOCUMENTS), {"ExistingVolumeConfig", "UserVolumeConfig"}]
_DISK_TYPES = ("ssd", "hdd", "nvme", "sd")


def _older_fields_beside(document: Tree, main: Tree) -> list[TreePath]:
    """Those of the main document that are set, and that say what the document says."""

    def present(*path: str | int) -> list[TreePath]:
        return [] if dig(main, *path) is None else [path]

    def filled(*path: str | int) -> list[TreePath]:
        return [path] if dig(main, *path) else []

    def on(*path: str | int) -> list[TreePath]:
        return [path] if is_on(dig(main, *path)) else []

    match document["kind"]:
        case "ResolverConfig":
            host_dns = present("machine", "features", "hostDNS") if document.get("hostDNS") else []
            lists = present(*_NETWORK, "nameservers") + present(*_NETWORK, "searchDomains")
            return lists + on(*_NETWORK, "disableSearchDomain") + host_dns
        case "HostnameConfig":
            return filled(*_NETWORK, "hostname") + on("machine", "features", "stableHostname")
        case "TimeSyncConfig":
            timeout = dig(main, *_TIME, "bootTimeout")
            waits = [(*_TIME, "bootTimeout")] if isinstance(timeout, str) and seconds_of(timeout) else []
            return on(*_TIME, "disabled") + filled(*_TIME, "servers") + waits
        case "KubeSpanConfig":
            return present(*_NETWORK, "kubespan")
        case "VolumeConfig" if document.get("encryption"):
            return present("machine", "systemDiskEncryption", as_text(document["name"]).lower())
    return []


def _name_faults(documents: Documents) -> Iterator[Fault]:
    for kinds in _KINDS_THAT_SHARE_NAMES:
        holders: dict[str, str] = {}
        for number, document in enumerate(documents[1:], 1):
            if document["kind"] in kinds:
                holder = holders.setdefault(as_text(document["name"]), document["kind"])
                if holder != document["kind"]:
                    yield Fault((number, "name"), f"a {holder} has this name too. Keep one of the two.")


def _discovery_faults(documents: Documents) -> Iterator[Fault]:
    main = documents[0]
    is_enabled = is_on(dig(main, "cluster", "discovery", "enabled"))
    spans = [dig(main, *_NETWORK, "kubespan")] + [d for d in documents[1:] if d["kind"] == "KubeSpanConfig"]
    if not is_enabled and any(is_on(dig(span, "enabled")) for span in spans):
        yield Fault((0, "cluster", "discovery"), "KubeSpan needs it. Enable it, or turn KubeSpan off.")
    service = ("cluster", "discovery", "registries", "service")
    endpoint = dig(main, *service, "endpoint", default="")
    is_used = is_enabled and not is_on(dig(main, *service, "disabled"))
    if is_used and endpoint != "" and not is_unknown_offline(endpoint):
        scheme, _, rest = as_text(endpoint).partition("://")
        if not (scheme.isalnum() and rest) or rest.partition("/")[2]:
            yield Fault((0, *service, "endpoint"), "must be a URL with no path, like https://example.org.")


def _encrypted_dns_faults(documents: Documents) -> Iterator[Fault]:
    for number, document in enumerate(documents):
        if document.get("kind") != "ResolverConfig":
            continue
        host_dns = document.get("hostDNS") or dig(documents[0], "machine", "features", "hostDNS")
        is_encrypted = any(dig(server, "tlsServerName") for server in document.get("nameservers", ()))
        if is_encrypted and not is_on(dig(host_dns, "enabled")):
            yield Fault((number, "hostDNS"), "DoT and DoH go through the host's DNS server. Enable it.")


def _install_faults(main: Tree) -> Iterator[Fault]:
    path = (0, "machine", "install")
    install = dig(main, "machine", "install", default={})
    selector = install.get("diskSelector")
    if selector is None and not install.get("disk"):
        yield Fault(path, "needs disk or diskSelector. Add one.")
    if dig(selector, "name"):
        yield Fault((*path, "diskSelector", "name"), "Talos no longer selects by name. Use model or serial.")
    if dig(selector, "type") not in (None, "", *_DISK_TYPES):
        yield Fault((*path, "diskSelector", "type"), f"must be one of {', '.join(_DISK_TYPES)}.")


def conflicts(documents: Documents, reader: Reader) -> Iterator[Fault]:
    for number, document in enumerate(documents[1:], 1):
        for field in _older_fields_beside(document, documents[0]):
            message = (
                f"Talos refuses a {document['kind']} beside {dotted(field)}. "
                "Patch that field, or delete it first."
            )
            yield Fault((number,), message)
    yield from _name_faults(documents)
    yield from _discovery_faults(documents)
    yield from _encrypted_dns_faults(documents)
    if reader.installs:
        yield from _install_faults(documents[0])
