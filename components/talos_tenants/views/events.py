"""Events."""

from talos_tenants.views.objects import ObjectView


class EventView(ObjectView):
    @property
    def reason(self) -> str | None:
        return self._text("reason")

    @property
    def message(self) -> str | None:
        return self._text("message")

    @property
    def last_seen(self) -> str:
        """A timestamp, which sorts as text. Empty for one that was written through events.k8s.io."""
        return self._text("lastTimestamp") or ""

    @property
    def last_seen_or_created(self) -> str:
        return self.last_seen or self._text("metadata", "creationTimestamp") or ""
