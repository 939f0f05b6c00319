"""Containers under runc, confined as a pod's manifest asks. They share this machine's network."""

import json
import re
import secrets
import subprocess
from pathlib import Path

# Podman's and CRI-O's default profile, which Debian installs with buildah.
_SECCOMP_PROFILE = Path("/usr/share/containers/seccomp.json")
_SYSTEM_MOUNTS = [
    {"destination": "/proc", "type": "proc", "source": "proc"},
    {"destination": "/dev", "type": "tmpfs", "source": "tmpfs", "options": ["mode=755"]},
    {"destination": "/dev/shm", "type": "tmpfs", "source": "shm", "options": ["size=64m"]},
]


class Runtime:
    """Its containers are killed by `close`, or when this process ends, even by `kill -9`."""

    def __init__(self, folder):
        self._folder = folder
        self.runc = ["runc", f"--root={folder}/state"]
        sweep = 'read -r line; for id in $("$@" list --quiet); do "$@" delete --force "$id"; done'
        self._sweeper = subprocess.Popen(
            ["sh", "-c", sweep, "sweeper", *self.runc], stdin=subprocess.PIPE, process_group=0
        )
        self._processes = []

    def run(self, config, log):
        """Gives the container's id, and a process that passes on signals and its exit code."""
        name = f"cardhall-test-{secrets.token_hex(6)}"
        bundle = self._folder / name
        bundle.mkdir(parents=True)
        (bundle / "config.json").write_text(json.dumps(config))
        with log.open("ab") as output:
            process = subprocess.Popen(
                [*self.runc, "run", f"--bundle={bundle}", name],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        self._processes.append(process)
        return name, process

    def close(self):
        # One that is still being made is not yet listed, and must not start after the sweep.
        for process in self._processes:
            process.kill()
            process.wait()
        self._sweeper.communicate()


def config_of(pod, container, *, hostname, image, command, env, mounts):
    """What a kubelet would ask of the runtime. `mounts` holds (source, path, is_read_only)."""
    asked = pod["securityContext"] | container["securityContext"]
    assert asked["capabilities"] == {"drop": ["ALL"]}
    assert asked["seccompProfile"] == {"type": "RuntimeDefault"}
    return {
        "ociVersion": "1.0.2",
        "hostname": hostname,
        "root": {"path": str(image.root), "readonly": asked["readOnlyRootFilesystem"]},
        "process": {
            "args": command,
            "env": [f"{name}={value}" for name, value in env.items()],
            "cwd": image.working_folder,
            "user": {
                "uid": asked["runAsUser"],
                "gid": asked["runAsGroup"],
                "additionalGids": [asked["fsGroup"]],
            },
            "capabilities": {},
            "noNewPrivileges": not asked["allowPrivilegeEscalation"],
        },
        "mounts": _SYSTEM_MOUNTS + [_bound(*mount) for mount in mounts],
        "linux": {
            "namespaces": [{"type": kind} for kind in ("mount", "pid", "ipc", "uts")],
            "resources": {"memory": {"limit": _bytes(container["resources"]["limits"]["memory"])}},
            "seccomp": _seccomp_without_capabilities(),
        },
    }


def _bound(source, path, is_read_only):
    options = ["bind", "ro" if is_read_only else "rw"]
    return {"destination": path, "type": "bind", "source": str(source), "options": options}


def _bytes(quantity):
    number, unit = re.fullmatch(r"(\d+)(Mi|Gi)", quantity).groups()
    return int(number) << {"Mi": 20, "Gi": 30}[unit]


def _seccomp_without_capabilities():
    profile = json.loads(_SECCOMP_PROFILE.read_text())
    profile["syscalls"] = [rule for rule in profile["syscalls"] if "caps" not in rule["includes"]]
    return profile
