"""Translates the control plane's values, in the spellings of every chart version."""

from talos_tenants.trees import Tree, dig, dotted
from talos_tenants_cli.adoption.chart_values import ChartValues


def _sizing(values: ChartValues, *path: str) -> Tree:
    preset = values.take(*path, "resourcesPreset")
    if preset == "none":
        preset = None
        if not dig(values.left, *path, "resources"):
            values.notes.append(
                f"{dotted(path)} has the preset none, and here every component has limits. "
                "Set its preset, or it gets the default one."
            )
    # Up to Cozystack 0.32 these were written as in a pod. Here requests follow from the limits.
    limits = {
        key: values.take(*path, "resources", key)
        or values.take(*path, "resources", "limits", key)
        or values.take(*path, "resources", "requests", key)
        for key in ("cpu", "memory")
    }
    return {"preset": preset, "resources": limits}


def _component(values: ChartValues, path: tuple[str, ...], older_path: tuple[str, ...] = ()) -> Tree:
    place = ("controlPlane", *path)
    if not dig(values.left, *place):
        # Cozystack 0.29 and 0.30.
        place = ("kamajiControlPlane", *(older_path or path))
    return {**_sizing(values, *place), "extraArgs": values.take(*place, "extraArgs")}


def _extra_volumes(values: ChartValues) -> list[Tree]:
    server = values.map_at("controlPlane", "apiServer")
    mounts = {mount["name"]: mount for mount in server.get("extraVolumeMounts") or []}
    volumes = []
    for volume in list(server.get("extraVolumes") or []):
        mount = mounts.pop(volume["name"], {})
        config_map, secret = volume.get("configMap", {}), volume.get("secret", {})
        # One of another type, or with items, a mode or a subPath, stays behind, and is named.
        is_plain = {*mount, *config_map, *secret} <= {"name", "mountPath", "readOnly", "secretName"}
        if mount and (config_map or secret) and is_plain:
            source = {"configMap": config_map["name"]} if config_map else {"secret": secret["secretName"]}
            volumes.append({"name": volume["name"], "mountPath": mount["mountPath"], **source})
            server["extraVolumes"].remove(volume)
            server["extraVolumeMounts"].remove(mount)
    return volumes


def control_plane(values: ChartValues) -> Tree:
    return {
        "replicas": values.take("controlPlane", "replicas"),
        "apiServer": {**_component(values, ("apiServer",)), "extraVolumes": _extra_volumes(values)},
        "controllerManager": _component(values, ("controllerManager",)),
        "scheduler": _component(values, ("scheduler",)),
        "konnectivity": _component(values, ("konnectivity", "server"), ("addons", "konnectivity", "server")),
    }
