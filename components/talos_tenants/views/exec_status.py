"""The Status with which an API server ends an exec."""

from talos_tenants.views.objects import ObjectView


class ExecStatusView(ObjectView):
    @property
    def succeeded(self) -> bool:
        return self._text("status") == "Success"

    @property
    def exit_code(self) -> str | None:
        """Kubernetes gives it as the message of the first cause."""
        return self._text("details", "causes", 0, "message")

    @property
    def failure(self) -> str:
        return str(self._field("message", default="the command failed"))
