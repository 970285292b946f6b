"""What a run makes in its namespace, and every command that runs there."""

from talos_tenants.manifests.objects import bare
from talos_tenants.trees import Tree

NAME = "probe"
"""Of the container and the service account."""
PORT = 8080
ON_VM = "talos-tenants.io/on-vm"
_NOBODY = 65534
_LIFETIME_SECONDS = 3600

# Each script gets a word as $1, by which an answer is known to come from this pod of this run.
SERVE = (
    'cd /data && echo "$1" > word && head -c 262144 /dev/zero > large && echo "$1" '
    f"&& exec httpd -f -p {PORT}"
)
WRITE = 'echo "$1" > /data/word && sync'
READ = 'grep -qxF "$1" /data/word || { echo "the volume has lost what was written"; exit 1; }'
SHOW_WORD = ["cat", "/data/word"]


def url(address: str, file: str) -> str:
    return f"http://[{address}]:{PORT}/{file}" if ":" in address else f"http://{address}:{PORT}/{file}"


def fetch(address: str, file: str) -> list[str]:
    output = "-" if file == "word" else "/dev/null"
    return ["timeout", "5", "wget", "-q", "-Y", "off", "-O", output, url(address, file)]


def look_up(name: str) -> list[str]:
    return ["timeout", "10", "nslookup", "-type=a", name]


def account(namespace: str) -> Tree:
    """Its own, since `default` appears only some time after the namespace."""
    return bare("v1", "ServiceAccount", NAME, namespace, automountServiceAccountToken=False)


def pod(namespace: str, name: str, node: str, image: str, script: str, word: str, volume: Tree) -> Tree:
    """It passes the Pod Security level `restricted`, and reserves nothing, so a busy node takes it too."""
    container = {
        "name": NAME,
        "image": image,
        "command": ["sh", "-c", script, "sh", word],
        "volumeMounts": [{"name": "data", "mountPath": "/data"}],
        "resources": {"requests": {"cpu": "0", "memory": "0"}, "limits": {"memory": "64Mi"}},
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
    }
    # Not `nodeName`, which would go round the scheduler.
    here = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
    spec = {
        "affinity": {
            "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [here]}}
        },
        "tolerations": [{"operator": "Exists"}],
        "serviceAccountName": NAME,
        "enableServiceLinks": False,
        "restartPolicy": "Never",
        "activeDeadlineSeconds": _LIFETIME_SECONDS,
        "terminationGracePeriodSeconds": 1,
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": _NOBODY,
            "runAsGroup": _NOBODY,
            "fsGroup": _NOBODY,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "containers": [container],
        "volumes": [{"name": "data", **volume}],
    }
    return bare("v1", "Pod", name, namespace, spec=spec)


def server(namespace: str, name: str, node: str, image: str, word: str, *, on_vm: bool) -> Tree:
    body = pod(namespace, name, node, image, SERVE, word, {"emptyDir": {"sizeLimit": "1Mi"}})
    body["metadata"]["labels"] = {"app": NAME, ON_VM: str(on_vm).lower()}
    body["spec"]["containers"][0]["readinessProbe"] = {"tcpSocket": {"port": PORT}, "periodSeconds": 2}
    return body


def service(namespace: str, name: str, kind: str, selector: dict[str, str]) -> Tree:
    spec = {"type": kind, "selector": {"app": NAME, **selector}, "ports": [{"port": PORT}]}
    return bare("v1", "Service", name, namespace, spec=spec)


def claim(namespace: str, name: str, storage_class: str) -> Tree:
    spec = {
        "storageClassName": storage_class,
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": "1Gi"}},
    }
    return bare("v1", "PersistentVolumeClaim", name, namespace, spec=spec)
