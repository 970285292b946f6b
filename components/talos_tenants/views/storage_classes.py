"""StorageClasses."""

from talos_tenants.views.objects import ObjectView


class StorageClassView(ObjectView):
    @property
    def provisioner(self) -> str | None:
        return self._text("provisioner")

    @property
    def deletes_volumes(self) -> bool:
        return self._text("reclaimPolicy") == "Delete"

    @property
    def is_default(self) -> bool:
        return self.annotations.get("storageclass.kubernetes.io/is-default-class") == "true"
