"""Runs a command, and reads from /proc what it and its children used. Its own CPU time is kept apart from theirs."""

import contextlib
import os
import re
import select
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

Variables = dict[str, str]

SAMPLING_PAUSE = 0.1
TICKS = os.sysconf("SC_CLK_TCK")


class Failure(Exception):
    """The benchmark cannot go on, or a result is wrong."""


@dataclass(frozen=True)
class Usage:
    """Seconds and megabytes. What is `own` is the first process's alone."""

    wall: float
    own_cpu: float
    children_cpu: float
    tree_memory: float
    own_memory: float
    output: str


def cores() -> int:
    return len(os.sched_getaffinity(0))


def program(name: str) -> str:
    if not (found := shutil.which(name)):
        raise Failure(f"{name} is not an executable")
    return os.path.abspath(found)


def stat_fields(process: int | str) -> list[str]:
    """Those of /proc/PID/stat after the name, from the state on."""
    return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()


def cpu_of(process: int) -> tuple[float, float]:
    """Its own seconds, and those of the descendants that have ended."""
    user, system, child_user, child_system = (int(ticks) / TICKS for ticks in stat_fields(process)[11:15])
    return user + system, child_user + child_system


def tree_of(top: int) -> list[int]:
    children: dict[int, list[int]] = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError):
            children.setdefault(int(stat_fields(name)[1]), []).append(int(name))
    tree = [top]
    for process in tree:
        tree.extend(children.get(process, []))
    return tree


def memory_of(top: int) -> tuple[float, float]:
    """The megabytes of the whole tree now, and the most that its first process has had."""
    private, own_peak = 0, 0
    of_files: dict[str, int] = {}
    for process in tree_of(top):
        with contextlib.suppress(OSError, KeyError):
            status = Path(f"/proc/{process}/status").read_text()
            sizes = {name: int(size) for name, size in re.findall(r"(\w+):\s+(\d+) kB", status)}
            executable = os.readlink(f"/proc/{process}/exe")
            private += sizes["RssAnon"]
            of_files[executable] = max(of_files.get(executable, 0), sizes["RssFile"])
            own_peak = sizes["VmHWM"] if process == top else own_peak
    return (private + sum(of_files.values())) / 1024, own_peak / 1024


@contextlib.contextmanager
def running(command: list[str], folder: Path, variables: Variables, output: int) -> Iterator[subprocess.Popen[bytes]]:
    process = subprocess.Popen(
        command, cwd=folder, env=variables, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
    )
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def measure(command: list[str], folder: Path, variables: Variables, samples_memory: bool = False) -> Usage:
    """Runs a command, which must succeed. Sampling takes CPU time, so memory is 0 unless it is asked for."""
    start, tree_memory, own_memory = time.perf_counter(), 0.0, 0.0
    with tempfile.TemporaryFile("w+") as log:
        with running(command, folder, variables, log.fileno()) as process, open(os.pidfd_open(process.pid)) as ending:
            # It is not reaped yet, so that its times can still be read.
            while not select.select([ending], [], [], SAMPLING_PAUSE if samples_memory else None)[0]:
                tree, own = memory_of(process.pid)
                tree_memory, own_memory = max(tree_memory, tree), max(own_memory, own)
            wall, (own_cpu, children_cpu) = time.perf_counter() - start, cpu_of(process.pid)
        log.seek(0)
        output = log.read()
    if process.returncode:
        raise Failure(f"`{' '.join(command)}` exited {process.returncode}:\n{output[-3000:]}")
    return Usage(wall, own_cpu, children_cpu, tree_memory, own_memory, output)
