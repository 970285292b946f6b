"""The rules that CrossGuard and `tenantctl check` share."""
