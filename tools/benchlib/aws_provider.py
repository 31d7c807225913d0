"""The AWS provider's release in the mirror that PEER_PLUGINS names, and what it costs with no engine at all."""

import hashlib
import os
import subprocess
import time
import zipfile
from dataclasses import dataclass
from pathlib import Path

from .process_tree import Failure, Variables, cpu_of, running

REGISTRIES = ("registry.opentofu.org", "registry.terraform.io")
# A public constant, by which a provider knows that no person has started it.
COOKIE = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2"


@dataclass(frozen=True)
class Start:
    """Seconds until the provider listens."""

    wall: float
    cpu: float


def mirror() -> Path:
    if "PEER_PLUGINS" not in os.environ:
        raise Failure("PEER_PLUGINS must name a filesystem mirror that has the provider hashicorp/aws")
    return Path(os.environ["PEER_PLUGINS"]).resolve()


def executable(name: str = "aws") -> Path:
    source = f"{REGISTRIES[0]}/hashicorp/{name}"
    found = sorted(mirror().glob(f"{source}/*/*/terraform-provider-{name}*"))
    if len(found) != 1:
        raise Failure(f"PEER_PLUGINS must name a mirror with one unpacked release of {source}")
    return found[0]


def bare_start(folder: Path, variables: Variables) -> Start:
    settings = {"TF_PLUGIN_MAGIC_COOKIE": COOKIE, "PLUGIN_PROTOCOL_VERSIONS": "5,6", "TF_LOG_SDK": "off"}
    provider, start = executable(), time.perf_counter()
    with running([str(provider)], folder, variables | settings, subprocess.PIPE) as process:
        if process.stdout is None or b"|grpc|" not in process.stdout.readline():
            raise Failure(f"{provider} does not start")
        return Start(time.perf_counter() - start, cpu_of(process.pid)[0])


def hashing_time() -> float:
    """Seconds for the SHA-256 by which a lock file knows the provider. It cannot be split between cores."""
    start = time.perf_counter()
    with executable().open("rb") as file:
        hashlib.file_digest(file, "sha256")
    return time.perf_counter() - start


def pack(name: str, packed_mirror: Path) -> None:
    """Puts a provider in a mirror as a zip, which is how a registry serves it."""
    folder = executable(name).parent
    file_name = f"terraform-provider-{name}_{folder.parent.name}_{folder.name}.zip"
    first, second = (packed_mirror / registry / "hashicorp" / name / file_name for registry in REGISTRIES)
    for path in (first, second):
        path.parent.mkdir(parents=True)
    with zipfile.ZipFile(first, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for path in sorted(folder.rglob("*")):
            archive.write(path, path.relative_to(folder))
    second.hardlink_to(first)
