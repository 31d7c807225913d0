"""Times a plan with no changes of an example, warm and cold, and prints the limits that no engine can pass."""

import json
import shutil
import statistics
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from . import aws_provider
from .aws_examples import Example
from .aws_workspace import QUIET, Workspace, print_heading, print_row
from .moto_server import Moto, isolated
from .process_tree import Usage, cores

START_SAMPLES = 3


@dataclass(frozen=True)
class Timing:
    usage: Usage
    moto_cpu: float


class ExamplePlans:
    """The constructor applies the example, and hands its state to each peer."""

    def __init__(self, name: str, example: Example, programs: list[str], clones: Path, top: Path, moto: Moto) -> None:
        self.name, self.example, self.top, self.moto = name, example, top, moto
        workspaces = []
        for number, program in enumerate(programs):
            folder = top / str(number)
            example.write(clones, folder)
            workspaces.append(Workspace(program, folder / example.root, isolated(folder, aws_provider.mirror(), moto.url)))
        self.engine, *self.peers = workspaces
        self.engine.init()
        # Most of an apply is the provider's pauses between polls.
        self.engine.run("apply", *QUIET, "-auto-approve", "-parallelism=50")
        self.engine.run("apply", *QUIET, "-auto-approve", "-refresh-only")
        state = self.engine.state()
        self.objects = sum(len(it["instances"]) for it in json.loads(state)["resources"] if it["mode"] == "managed")
        for peer in self.peers:
            peer.init_peer(state)

    def warm(self, workspace: Workspace) -> Timing:
        before = self.moto.cpu()
        return Timing(workspace.empty_plan(), self.moto.cpu() - before)

    def cold(self, workspace: Workspace, packed_mirror: Path) -> tuple[Usage, Timing]:
        """`init` and `plan` with nothing but the configuration, its lock file and its state."""
        data_folder = workspace.folder / ".terraform"
        shutil.rmtree(data_folder)
        with tempfile.TemporaryDirectory(dir=self.top) as folder:
            runner = replace(workspace, variables=isolated(Path(folder), packed_mirror, self.moto.url))
            timings = runner.init(), self.warm(runner)
        shutil.rmtree(data_folder)
        return timings

    def report(self, runs: int, packed_mirror: Path) -> None:
        print_heading(f"{self.name}: {self.example.root}, {self.objects} objects, a plan with no changes\n{self.example.changes}")
        workspaces = [self.engine, *self.peers]
        rounds = [[self.warm(workspace) for workspace in workspaces] for _ in range(runs)]
        warm = [sorted(timings, key=lambda it: it.usage.wall)[runs // 2] for timings in zip(*rounds, strict=True)]
        for workspace, timing in zip(workspaces, warm, strict=True):
            print_row(f"warm  {workspace.name} plan", timing.usage, timing.moto_cpu)
        cold = []
        for workspace in workspaces:
            init, plan = self.cold(workspace, packed_mirror)
            print_row(f"cold  {workspace.name} init", init, 0)
            print_row(f"cold  {workspace.name} plan", plan.usage, plan.moto_cpu)
            cold.append((init.wall + plan.usage.wall, plan))

        ours = warm[0].usage
        print(f"Own CPU time, warm: {ours.own_cpu / ours.children_cpu:.0%} of the providers'.")
        starts = [aws_provider.bare_start(self.top, self.engine.variables) for _ in range(START_SAMPLES)]
        start = aws_provider.Start(statistics.median(it.wall for it in starts), statistics.median(it.cpu for it in starts))
        hashing = aws_provider.hashing_time()
        print(f"The AWS provider takes {start.wall:.2f} s to start, and {hashing:.2f} s to hash for the lock file.")
        print_ratio("Warm", [it.usage.wall for it in warm], least_time(warm[0], start))
        print_ratio("Cold", [wall for wall, _ in cold], hashing + least_time(cold[0][1], start))
        print(flush=True)


def least_time(plan: Timing, start: aws_provider.Start) -> float:
    """For an engine that costs nothing and makes the same calls. None is made before the start, and moto uses one core."""
    after_start = plan.usage.children_cpu - start.cpu + plan.moto_cpu
    return start.wall + max(plan.moto_cpu, after_start / cores())


def print_ratio(label: str, walls: list[float], limit: float) -> None:
    ours, *peers = walls
    print(f"{label}: {ours:.2f} s. The providers and moto set a limit of {limit:.2f} s on {cores()} cores.", end="")
    print(f" It is {min(peers) / ours:.1f} times as fast as the peer, and the limit is {min(peers) / limit:.1f} times." if peers else "")
