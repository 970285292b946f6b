"""`machine.baseRuntimeSpecOverrides`, which Talos reads as JSON into the OCI runtime's spec for Linux."""

from talos_tenants.talos.validation.shapes import JsonObject, ListOf, MapOf, Shape
from talos_tenants.talos.validation.values import ANY_MAP, INT, JSON_FLAG, JSON_TEXT, UINT32, UINT64


def _object(**fields: Shape) -> JsonObject:
    return JsonObject(fields)


_TEXTS = ListOf(JSON_TEXT)
_ID_MAPPINGS = ListOf(_object(containerID=UINT32, hostID=UINT32, size=UINT32))
_HOOKS = ListOf(_object(args=_TEXTS, env=_TEXTS, path=JSON_TEXT, timeout=INT))
_PROCESS = _object(
    apparmorProfile=JSON_TEXT,
    args=_TEXTS,
    capabilities=_object(
        ambient=_TEXTS, bounding=_TEXTS, effective=_TEXTS, inheritable=_TEXTS, permitted=_TEXTS
    ),
    consoleSize=_object(height=UINT64, width=UINT64),
    cwd=JSON_TEXT,
    env=_TEXTS,
    execCPUAffinity=_object(final=JSON_TEXT, initial=JSON_TEXT),
    ioPriority=JsonObject({"class": JSON_TEXT, "priority": INT}),
    noNewPrivileges=JSON_FLAG,
    oomScoreAdj=INT,
    rlimits=ListOf(_object(hard=UINT64, soft=UINT64, type=JSON_TEXT)),
    scheduler=_object(flags=_TEXTS, nice=INT, policy=JSON_TEXT, priority=INT),
    selinuxLabel=JSON_TEXT,
    terminal=JSON_FLAG,
    user=_object(additionalGids=ListOf(UINT32), gid=UINT32, uid=UINT32, umask=UINT32, username=JSON_TEXT),
)
_RESOURCES = _object(
    blockIO=ANY_MAP,
    cpu=_object(burst=UINT64, cpus=JSON_TEXT, mems=JSON_TEXT, period=UINT64, quota=INT, shares=UINT64),
    devices=ListOf(_object(access=JSON_TEXT, allow=JSON_FLAG, major=INT, minor=INT, type=JSON_TEXT)),
    hugepageLimits=ListOf(_object(limit=UINT64, pageSize=JSON_TEXT)),
    memory=_object(disableOOMKiller=JSON_FLAG, limit=INT, reservation=INT, swap=INT, swappiness=UINT64),
    network=ANY_MAP,
    pids=_object(limit=INT),
    rdma=ANY_MAP,
    unified=MapOf(JSON_TEXT),
)
_DEVICE = _object(
    fileMode=UINT32, gid=UINT32, major=INT, minor=INT, path=JSON_TEXT, type=JSON_TEXT, uid=UINT32
)
_SECCOMP = _object(
    architectures=_TEXTS,
    defaultAction=JSON_TEXT,
    defaultErrnoRet=UINT64,
    flags=_TEXTS,
    syscalls=ListOf(_object(action=JSON_TEXT, args=ListOf(ANY_MAP), errnoRet=UINT64, names=_TEXTS)),
)
_LINUX = _object(
    cgroupsPath=JSON_TEXT,
    devices=ListOf(_DEVICE),
    gidMappings=_ID_MAPPINGS,
    maskedPaths=_TEXTS,
    mountLabel=JSON_TEXT,
    namespaces=ListOf(_object(path=JSON_TEXT, type=JSON_TEXT)),
    readonlyPaths=_TEXTS,
    resources=_RESOURCES,
    rootfsPropagation=JSON_TEXT,
    seccomp=_SECCOMP,
    sysctl=MapOf(JSON_TEXT),
    uidMappings=_ID_MAPPINGS,
)
RUNTIME_SPEC = _object(
    annotations=MapOf(JSON_TEXT),
    domainname=JSON_TEXT,
    hooks=_object(
        createContainer=_HOOKS,
        createRuntime=_HOOKS,
        poststart=_HOOKS,
        poststop=_HOOKS,
        prestart=_HOOKS,
        startContainer=_HOOKS,
    ),
    hostname=JSON_TEXT,
    linux=_LINUX,
    mounts=ListOf(_object(destination=JSON_TEXT, options=_TEXTS, source=JSON_TEXT, type=JSON_TEXT)),
    ociVersion=JSON_TEXT,
    process=_PROCESS,
    root=_object(path=JSON_TEXT, readonly=JSON_FLAG),
)
