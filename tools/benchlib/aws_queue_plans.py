"""Times the plan of one edit among many queues and roles, with a full refresh and with `-refresh=changed`."""

from dataclasses import dataclass
from pathlib import Path

from . import aws_provider, aws_queues
from .aws_workspace import Workspace, print_heading, print_row
from .moto_proxy import Proxy
from .moto_server import isolated
from .process_tree import Failure, Usage, cores

LATENCY = 0.05
PARALLELISM = 10
# One call in so many is replayed.
REPLAY_STRIDE = 5


@dataclass(frozen=True)
class Timing:
    usage: Usage
    moto_cpu: float
    requests: list[bytes]


class QueuePlans:
    """The constructor makes the objects, and gives each engine their state and the edited configuration."""

    def __init__(self, objects: int, programs: list[str], top: Path, proxy: Proxy) -> None:
        self.services, self.proxy = objects // 2, proxy
        self.engine, *self.peers = (
            Workspace(program, top / str(number), isolated(top / str(number), aws_provider.mirror(), proxy.url))
            for number, program in enumerate(programs)
        )
        state = aws_queues.seed(self.engine, proxy.moto, self.services)
        for peer in self.peers:
            aws_queues.write_configuration(peer.folder, self.services, is_edited=True)
            peer.init_peer(state)
        self.changes: dict[str, object] = {}

    def plan(self, workspace: Workspace, *flags: str) -> Timing:
        self.proxy.take_requests()
        before = self.proxy.moto.cpu()
        usage = workspace.save_plan(f"-parallelism={PARALLELISM}", *flags)
        timing = Timing(usage, self.proxy.moto.cpu() - before, self.proxy.take_requests())
        label = " ".join([workspace.name, "plan", *flags])
        print_row(label, usage, timing.moto_cpu)

        changes = workspace.saved_changes()
        actions = {address: actions for address, (actions, _) in changes.items()}
        if actions != {f'aws_sqs_queue.service["{aws_queues.name_of(aws_queues.EDITED_QUEUE)}"]': ["update"]}:
            raise Failure(f"`{label}` should update one queue, and plans {str(actions)[:300]}")
        if self.changes and changes != self.changes:
            raise Failure(f"`{label}` plans other values than the plan before it:\n{changes}\n{self.changes}")
        self.changes = changes
        return timing

    def report(self) -> None:
        print_heading(f"queues: {self.services} queues and {self.services} roles, one edit, {LATENCY * 1000:.0f} ms added to each call")
        changed, full = self.plan(self.engine, "-refresh=changed"), self.plan(self.engine)
        peers = [self.plan(peer).usage.wall for peer in self.peers]
        print("Every plan has the same one update.")

        wall, limit = changed.usage.wall, changed.usage.children_cpu / cores()
        print(f"-refresh=changed: {wall:.2f} s and {len(changed.requests)} calls.", end=" ")
        print(f"The provider's CPU time sets a limit of {limit:.2f} s on {cores()} cores.")
        if peers:
            print(f"  It is {min(peers) / wall:.1f} times as fast as the peer, and the limit is {min(peers) / limit:.1f} times.")
        self.report_full_refresh(full)
        print(flush=True)

    def report_full_refresh(self, full: Timing) -> None:
        calls, wall = len(full.requests), full.usage.wall
        sample = full.requests[::REPLAY_STRIDE]
        bare = self.proxy.replay(sample, PARALLELISM, LATENCY) * calls / len(sample)
        limits = {
            "calls x latency / parallelism": calls * LATENCY / PARALLELISM,
            "moto's CPU time, on its one core": full.moto_cpu,
            f"the same calls from {PARALLELISM} bare clients": bare,
            "those, and the provider's CPU time in each slot": bare + full.usage.children_cpu / PARALLELISM,
            f"moto's and the provider's CPU time, on {cores()} cores": (full.moto_cpu + full.usage.children_cpu) / cores(),
        }
        print(f"A full refresh: {wall:.2f} s and {calls} calls. Its limits:")
        for name, limit in limits.items():
            print(f"  {name:50}{limit:7.2f} s, {wall / limit - 1:+5.0%}")
