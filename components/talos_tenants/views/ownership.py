"""Who holds an object and its fields, for code that takes it over or deletes it."""

from talos_tenants.trees import Tree
from talos_tenants.views.objects import ObjectView


class OwnershipView(ObjectView):
    @property
    def resource_version(self) -> str:
        """The precondition that makes a write fail if someone else has written since."""
        return str(self.body["metadata"]["resourceVersion"])

    @property
    def owner_references(self) -> list[Tree]:
        return list(self._field("metadata", "ownerReferences", default=[]))

    @property
    def managed_fields(self) -> list[Tree]:
        return list(self._field("metadata", "managedFields", default=[]))
