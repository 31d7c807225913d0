"""Runs the engine and its peer in turns, and gathers their figures."""

import statistics
import tempfile
from dataclasses import astuple, dataclass, field
from pathlib import Path

from .meter import Cost, TimedOut, Wrong
from .shapes import Workload
from .trial import STEPS, Trial


@dataclass
class Cell:
    """One engine's results for one step, over all runs."""

    samples: list[Cost] = field(default_factory=list)
    status: str = "skipped"  # or ok, timeout, wrong
    detail: str = ""

    @property
    def median(self) -> Cost | None:
        if self.status != "ok":
            return None
        return Cost(*map(statistics.median, zip(*map(astuple, self.samples), strict=True)))


Table = dict[str, dict[str, Cell]]  # step -> role ("engine" or "peer") -> cell


def measure(programs: dict[str, str], workload: Workload, runs: int, timeout: float) -> Table:
    table: Table = {step: {role: Cell() for role in programs} for step in STEPS}
    active = list(programs)
    for _ in range(runs):
        with tempfile.TemporaryDirectory(prefix="bench-") as scratch:
            trials = {role: Trial(programs[role], workload, Path(scratch, role), timeout) for role in active}
            for step, action in STEPS.items():
                for role in list(active):
                    cell = table[step][role]
                    try:
                        cell.samples.append(action(trials[role]))
                        cell.status = "ok"
                    except TimedOut as error:
                        cell.status, cell.detail = "timeout", str(error)
                    except Wrong as error:
                        cell.status, cell.detail = "wrong", str(error)
                    except (KeyError, TypeError, AttributeError) as error:
                        cell.status, cell.detail = "wrong", f"unexpected JSON layout: {error!r}"
                    if cell.status != "ok":
                        active.remove(role)
            if len({trial.stored_digest for trial in trials.values()} - {None}) > 1:
                table["apply"]["engine"] = Cell(status="wrong", detail="stored values differ from the peer's")
                break
        active.reverse()
    return table


def ratios(cells: dict[str, Cell]) -> dict[str, float]:
    ours, theirs = cells["engine"].median, cells.get("peer", Cell()).median
    if not (ours and theirs):
        return {}
    return {
        "wall": theirs.wall_s / ours.wall_s,
        "cpu": theirs.cpu_s / max(ours.cpu_s, 1e-4),
        "rss": theirs.rss_mb / ours.rss_mb,
    }
