"""One rule a file."""

from talos_tenants_policy.rules import (
    backend_allowed,
    boot_timers,
    certificate_expiry,
    control_plane_replicas,
    endpoint_allowed,
    image_source_allowed,
    instance_type_allowed,
    location_allowed,
    pool_repairable,
    scheduling_class_allowed,
    scheduling_class_intact,
    scheduling_class_required,
    stack_config_allowed,
    tenant_namespace,
    tenant_quota,
    version_supported,
)

RULES = [
    scheduling_class_allowed.RULE,
    scheduling_class_required.RULE,
    scheduling_class_intact.RULE,
    backend_allowed.RULE,
    location_allowed.RULE,
    instance_type_allowed.RULE,
    endpoint_allowed.RULE,
    image_source_allowed.RULE,
    tenant_quota.RULE,
    tenant_namespace.RULE,
    stack_config_allowed.RULE,
    control_plane_replicas.RULE,
    boot_timers.RULE,
    pool_repairable.RULE,
    version_supported.RULE,
    certificate_expiry.RULE,
]
