"""Prints a comparison as tables, or turns it into JSON records."""

import math
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from .comparison import Table, ratios
from .trial import STEPS


def print_table(title: str, programs: dict[str, str], table: Table) -> None:
    paired = "peer" in programs
    names = "".join(f" | {Path(program).name:<34}" for program in programs.values())
    units = f" | {'wall s':>8} {'cpu s':>8} {'rss MB':>7} {'disk MB':>8}" * len(programs)
    print(f"{title}\n{'':8}{names}" + " | peer / engine" * paired)
    print(f"{'step':8}{units}" + f" | {'wall':>7} {'cpu':>7} {'rss':>7}" * paired)
    for step, cells in table.items():
        row = f"{step:8}"
        for cell in cells.values():
            if cost := cell.median:
                row += f" | {cost.wall_s:8.3f} {cost.cpu_s:8.3f} {cost.rss_mb:7.0f} {cost.written_mb:8.1f}"
            else:
                row += f" | {cell.status:>34}"
        print(row + " |" * paired + "".join(f" {ratio:6.1f}x" for ratio in ratios(cells).values()))
    for step, cells in table.items():
        for role, cell in cells.items():
            if cell.detail:
                print(f"{cell.status.upper()} {Path(programs[role]).name} {step}: {cell.detail}")
    print(flush=True)


def print_growth(shape: str, programs: dict[str, str], tables: dict[int, Table]) -> None:
    small, large = sorted(tables)[-2:]
    print(f"{shape}: CPU time grows as N^k from {small} to {large}")
    for role, program in programs.items():
        exponents = []
        for step in STEPS:
            before, after = tables[small][step][role].median, tables[large][step][role].median
            if before and after and before.cpu_s and after.cpu_s:
                exponents.append(f"{step} {math.log(after.cpu_s / before.cpu_s, large / small):.2f}")
        print(f"  {Path(program).name}: {', '.join(exponents)}")
    print(flush=True)


def records(shape: str, size: int, table: Table) -> Iterator[dict[str, object]]:
    for step, cells in table.items():
        record: dict[str, object] = {"shape": shape, "size": size, "step": step, "ratios": ratios(cells)}
        for role, cell in cells.items():
            figures = asdict(cell.median) if cell.median else {}
            record[role] = {"status": cell.status, "detail": cell.detail, **figures}
        yield record
