"""moto as a stand-in for AWS on loopback, and an environment from which nothing else is reached."""

import contextlib
import os
import socket
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .process_tree import Failure, Variables, cpu_of, program, running

LOOPBACK = "127.0.0.1"
START_TIME = 120


@dataclass(frozen=True)
class Moto:
    port: int
    process: int

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.port}"

    def cpu(self) -> float:
        return cpu_of(self.process)[0]

    def call(self, method: str, path: str, body: str = "", headers: dict[str, str] | None = None) -> str:
        request = urllib.request.Request(self.url + path, body.encode(), headers or {}, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return bytes(response.read()).decode()


def isolated(folder: Path, mirror: Path, url: str) -> Variables:
    """An environment that has none of the user's settings or caches, and in which every request goes to `url`."""
    for name in ("home", "tmp"):
        (folder / name).mkdir(parents=True)
    (folder / "cli.tfrc").write_text(f'provider_installation {{\n  filesystem_mirror {{ path = "{mirror}" }}\n}}\n')
    return {
        "PATH": os.environ["PATH"],
        "HOME": str(folder / "home"),
        "TMPDIR": str(folder / "tmp"),
        "TF_CLI_CONFIG_FILE": str(folder / "cli.tfrc"),
        "CHECKPOINT_DISABLE": "1",
        "AWS_ACCESS_KEY_ID": "dummy-access-key",
        "AWS_SECRET_ACCESS_KEY": "dummy-secret-key",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ENDPOINT_URL": url,
        "HTTP_PROXY": url,
        "HTTPS_PROXY": url,
        "NO_PROXY": LOOPBACK,
    }


@contextlib.contextmanager
def serving(folder: Path, settings: Variables | None = None) -> Iterator[Moto]:
    """An empty moto server. `settings` are its `MOTO_` variables."""
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        port = probe.getsockname()[1]
    variables = isolated(folder, folder, f"http://{LOOPBACK}:{port}") | {"MOTO_EC2_LOAD_DEFAULT_AMIS": "false"}
    command = [program("moto_server"), "-H", LOOPBACK, "-p", str(port)]
    with running(command, folder, variables | (settings or {}), subprocess.DEVNULL) as server:
        deadline = time.monotonic() + START_TIME
        while not is_listening(port):
            if server.poll() is not None or time.monotonic() > deadline:
                raise Failure("moto_server did not start")
            time.sleep(0.1)
        yield Moto(port, server.pid)


def is_listening(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex((LOOPBACK, port)) == 0
