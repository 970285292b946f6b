"""What Flux installs for a cluster, and what CDI downloads for it."""

from talos_tenants.views.objects import ObjectView


class HelmReleaseView(ObjectView):
    @property
    def chart_version(self) -> str | None:
        """None where the platform's own artifact is the chart."""
        return self._text("spec", "chart", "spec", "version")

    @property
    def release_name(self) -> str | None:
        return self._text("spec", "releaseName")

    @property
    def target_namespace(self) -> str | None:
        return self._text("spec", "targetNamespace")

    @property
    def is_suspended(self) -> bool:
        return bool(self._field("spec", "suspend"))


class DataVolumeView(ObjectView):
    @property
    def phase(self) -> str:
        return str(self._field("status", "phase", default="Pending"))

    @property
    def progress(self) -> str:
        return str(self._field("status", "progress", default=""))

    @property
    def url(self) -> str:
        return str(self._field("spec", "source", "http", "url", default=""))
