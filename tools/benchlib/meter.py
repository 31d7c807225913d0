"""Runs an engine's commands in a scratch folder, and measures what each costs."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Linux starts a child's peak RSS at its parent's, so a minimal process does the spawning.
METER = """
import os, select, sys, time
report, limit, *argv = sys.argv[1:]
start = time.perf_counter()
pid = os.posix_spawn(argv[0], argv, os.environ, setpgroup=0)
ended = False
try:
    ended = bool(select.select([os.pidfd_open(pid)], [], [], float(limit))[0])
finally:
    if not ended:
        os.killpg(pid, 9)
_, status, use = os.wait4(pid, 0)
with open(report, "w") as out:
    print(int(ended), os.waitstatus_to_exitcode(status), time.perf_counter() - start,
          use.ru_utime + use.ru_stime, use.ru_maxrss / 1024, use.ru_oublock / 2048, file=out)
"""
QUIET = ("-no-color", "-input=false")


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    rss_mb: float
    written_mb: float

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            self.wall_s + other.wall_s,
            self.cpu_s + other.cpu_s,
            max(self.rss_mb, other.rss_mb),
            self.written_mb + other.written_mb,
        )


class Wrong(Exception):
    """A command failed or gave a wrong answer."""


class TimedOut(Exception):
    """A command was killed at the time limit."""


def expect(what: str, got: object, wanted: object) -> None:
    if got != wanted:
        raise Wrong(f"{what}: got {str(got)[:120]}, expected {str(wanted)[:120]}")


class Workspace:
    """A configuration under `home`, and the engine that runs in it."""

    def __init__(self, program: str, files: Mapping[str, str], home: Path, timeout: float) -> None:
        self.program, self.home, self.timeout = program, home, timeout
        self.folder = home / "config"
        self.write(files)
        # An empty mirror is the only provider source, so no engine turns to a registry.
        (home / "mirror").mkdir()
        (home / "cli.tfrc").write_text(f'provider_installation {{\n  filesystem_mirror {{ path = "{home}/mirror" }}\n}}\n')
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
        self.env |= {"TF_CLI_CONFIG_FILE": str(home / "cli.tfrc"), "CHECKPOINT_DISABLE": "1"}

    def write(self, files: Mapping[str, str]) -> None:
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)

    def run(self, *args: str, wanted_status: int = 0) -> tuple[Cost, str]:
        """Returns the cost and standard output. Standard error stays in the file `stderr` under `home`."""
        report, out, err = (self.home / name for name in ("report", "stdout", "stderr"))
        meter = [sys.executable, "-ISc", METER, str(report), str(self.timeout), self.program, *args]
        with out.open("wb") as stdout, err.open("wb") as stderr:
            metered = subprocess.run(
                meter, cwd=self.folder, env=self.env, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, check=False
            )
        complaint = " ".join(err.read_text(errors="replace").split())
        if metered.returncode:
            raise Wrong(f"`{args[0]}` did not start: {complaint[-200:]}")
        ended, status, *figures = map(float, report.read_text().split())
        cost = Cost(*figures)
        if not ended:
            raise TimedOut(f"`{args[0]}` killed after {self.timeout:g} s ({cost.cpu_s:.1f} s of CPU)")
        if status != wanted_status:
            raise Wrong(f"`{args[0]}` exited {status:.0f}: {complaint[:200]}")
        return cost, out.read_text(errors="replace")

    def query(self, *args: str) -> Any:
        try:
            return json.loads(self.run(*args)[1])
        except ValueError:
            raise Wrong(f"`{' '.join(args)}` did not print JSON") from None
