"""ConfigMaps."""

from talos_tenants.views.objects import ObjectView


class ConfigMapView(ObjectView):
    @property
    def data(self) -> dict[str, str]:
        return dict(self._field("data", default={}))
