"""What Talos would refuse of a worker's machine config, for each supported minor and with no talosctl."""

from collections.abc import Iterator
from itertools import islice

from talos_tenants.talos.patches import Documents
from talos_tenants.talos.validation.conflicts import conflicts
from talos_tenants.talos.validation.kinds import DOCUMENTS, refusal_of
from talos_tenants.talos.validation.main_document import MAIN_DOCUMENT
from talos_tenants.talos.validation.shapes import Fault, Reader, Shape, faults
from talos_tenants.trees import Tree

__all__ = ["MOST_FAULTS", "Fault", "Reader", "config_faults", "shape_of"]

MOST_FAULTS = 50


def _document_faults(document: Tree, reader: Reader) -> Iterator[Fault]:
    if reason := refusal_of(document["kind"]):
        yield Fault(("kind",), reason)
    elif document.get("apiVersion") != "v1alpha1":
        yield Fault(("apiVersion",), f"a {document['kind']} needs `apiVersion: v1alpha1`. Add it.")
    else:
        body = {key: value for key, value in document.items() if key not in ("apiVersion", "kind")}
        yield from faults(DOCUMENTS[document["kind"]], body, reader)


def _all_faults(documents: Documents, reader: Reader, unpatched: Tree | None) -> Iterator[Fault]:
    yield from (fault.under(0) for fault in faults(MAIN_DOCUMENT, documents[0], reader, unpatched))
    for number, document in enumerate(documents[1:], 1):
        yield from (fault.under(number) for fault in _document_faults(document, reader))


def config_faults(documents: Documents, reader: Reader, unpatched: Tree | None = None) -> list[Fault]:
    """The first few. Each path starts with the number of its document."""
    found = list(islice(_all_faults(documents, reader, unpatched), MOST_FAULTS))
    return found or list(islice(conflicts(documents, reader), MOST_FAULTS))


def shape_of(document: Tree) -> Shape | None:
    return DOCUMENTS.get(str(document["kind"])) if "kind" in document else MAIN_DOCUMENT
