"""Cluster API's kinds, in either of its versions."""

from talos_tenants.manifests.profiles.contract import NEWEST_SET_REPLICAS, Profile
from talos_tenants.views.objects import Condition, ObjectView


class MachineView(ObjectView):
    @property
    def node_name(self) -> str:
        """Its own name until it has a Node."""
        return self._text("status", "nodeRef", "name") or self.name

    @property
    def config_kind(self) -> str | None:
        return self._text("spec", "bootstrap", "configRef", "kind")

    @property
    def why_stuck(self) -> str | None:
        if self.is_being_deleted and (step := self._deletion_step()):
            return f"{self.kind} {self.name} is being deleted: {step}"
        return super().why_stuck

    def _deletion_step(self) -> str:
        """Cluster API names the pods that it cannot evict here."""
        newer = [Condition.of(entry) for entry in self._field("status", "v1beta2", "conditions", default=[])]
        messages = [
            condition.message for condition in newer or self.conditions if condition.type == "Deleting"
        ]
        return " ".join(" ".join(messages).split())


class MachineGroupView(ObjectView):
    """A MachineDeployment or a MachineSet."""

    @property
    def has_count(self) -> bool:
        """An autoscaled one has none until Cluster API's webhook or the autoscaler gives it one."""
        return self._field("spec", "replicas") is not None

    @property
    def wanted(self) -> int:
        return int(self._field("spec", "replicas", default=0))

    @property
    def ready(self) -> int:
        return int(self._field("status", "readyReplicas", default=0))

    def up_to_date(self, profile: Profile) -> int:
        return int(self._field("status", profile.up_to_date_field, default=0))

    @property
    def is_paused(self) -> bool:
        return bool(self._field("spec", "paused"))

    @property
    def templates(self) -> set[tuple[str, str]]:
        """The kind and name of each that it refers to."""
        machine = ("spec", "template", "spec")
        references = [
            self._field(*machine, "infrastructureRef"),
            self._field(*machine, "bootstrap", "configRef"),
        ]
        return {(reference["kind"], reference["name"]) for reference in references if reference}

    def is_rolled_out(self, profile: Profile) -> bool:
        counts = [self._field("status", "replicas", default=0), self.ready, self.up_to_date(profile)]
        if self._field("status", "deprecated") is not None:
            counts.append(self._field("status", *NEWEST_SET_REPLICAS, default=0))
        return self.is_observed and all(count == self.wanted for count in counts)
