"""Runs each step of a shape at two sizes, and judges how its costs grow."""

import math
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..meter import TimedOut, Workspace, Wrong
from .scenario import Shape, Step

FACTOR = 10
LIMIT = 1.15
RERUNS = 3
# Noise does not explain an exponent above this, so such a step is not run again.
BEYOND_NOISE = 1.5
STATE_FILES = ("esker.db", "esker.db-wal")


@dataclass(frozen=True)
class Sample:
    cpu_s: float
    rss_mb: float
    state_bytes: int
    output_bytes: int

    def least(self, other: "Sample") -> "Sample":
        state_bytes = min(self.state_bytes, other.state_bytes)
        return Sample(min(self.cpu_s, other.cpu_s), min(self.rss_mb, other.rss_mb), state_bytes, self.output_bytes)


def exponent(small: float, large: float, factor: float = FACTOR) -> float:
    return math.log(large / small, factor) if small and large else 0


@dataclass(frozen=True)
class Growth:
    step: Step
    small: Sample
    large: Sample

    @property
    def follows_output(self) -> bool:
        return self.step.may_follow_output and exponent(self.small.output_bytes, self.large.output_bytes) > LIMIT

    @property
    def exponents(self) -> dict[str, float]:
        small, large = self.small, self.large
        factor = large.output_bytes / small.output_bytes if self.follows_output else FACTOR
        return {
            "cpu": exponent(small.cpu_s, large.cpu_s, factor),
            "memory": exponent(small.rss_mb, large.rss_mb, factor),
            "state": exponent(small.state_bytes, large.state_bytes),
        }

    @property
    def faults(self) -> list[str]:
        return [cost for cost, k in self.exponents.items() if k > LIMIT]

    @property
    def may_be_noise(self) -> bool:
        return any(LIMIT < self.exponents[cost] < BEYOND_NOISE for cost in ("cpu", "memory"))


@dataclass(frozen=True)
class Failure:
    """A step that timed out or gave a wrong answer. The shape's later steps do not run."""

    step: Step
    faults: list[str]


class RepeatableStep:
    """A step in one workspace, which starts from the same state each time that it is run."""

    def __init__(self, workspace: Workspace, step: Step) -> None:
        self.workspace, self.step = workspace, step
        self.state = [workspace.folder / name for name in STATE_FILES]
        self.backups = {path: shutil.copyfile(path, workspace.home / path.name) for path in self.state if path.exists()}

    def run(self) -> Sample:
        self.workspace.write(self.step.edits)
        cost, text = self.workspace.run(*self.step.args, wanted_status=self.step.status)
        if self.step.status:
            text += (self.workspace.home / "stderr").read_text(errors="replace")
        self.step.check(text)
        state_bytes = sum(path.stat().st_size for path in self.state if path.exists())
        return Sample(cost.cpu_s, cost.rss_mb, state_bytes, len(text))

    def rerun(self) -> Sample:
        for path in self.state:
            path.unlink(missing_ok=True)
        for path, backup in self.backups.items():
            shutil.copyfile(backup, path)
        return self.run()


def compare(small: RepeatableStep, large: RepeatableStep) -> Growth:
    growth = Growth(small.step, small.run(), large.run())
    for _ in range(RERUNS):
        if not growth.may_be_noise:
            break
        growth = Growth(small.step, growth.small.least(small.rerun()), growth.large.least(large.rerun()))
    return growth


def measure(program: str, shape: Shape, size: int, timeout: float) -> Iterator[Growth | Failure]:
    scenarios = shape.build(size), shape.build(size * FACTOR)
    with tempfile.TemporaryDirectory(prefix="bench-") as scratch:
        workspaces = [Workspace(program, it.files, Path(scratch, str(at)), timeout) for at, it in enumerate(scenarios)]
        for steps in zip(*(scenario.steps for scenario in scenarios), strict=True):
            try:
                yield compare(*map(RepeatableStep, workspaces, steps))
            except (TimedOut, Wrong) as error:
                yield Failure(steps[0], [str(error)])
                return
            except (ValueError, KeyError, TypeError) as error:
                yield Failure(steps[0], [f"unexpected JSON layout: {error!r}"])
                return
