"""Prints the growth of a shape as a table, or turns it into JSON records."""

from dataclasses import asdict

from .measure import FACTOR, LIMIT, Failure, Growth
from .scenario import Shape


def print_heading() -> None:
    print(f"Each cost at N and at {FACTOR}N, and its exponent k. A step fails if a k is above {LIMIT}.\n")


def row(growth: Growth) -> str:
    small, large, k = growth.small, growth.large, growth.exponents
    verdict = "SUPERLINEAR " + ", ".join(growth.faults) if growth.faults else "ok"
    if growth.follows_output:
        verdict += f" (against output of {small.output_bytes / 1e6:.2f} and {large.output_bytes / 1e6:.2f} MB)"
    return (
        f"{small.cpu_s:6.3f} {large.cpu_s:7.3f} {k['cpu']:5.2f}"
        f" | {small.rss_mb:6.0f} {large.rss_mb:7.0f} {k['memory']:5.2f}"
        f" | {small.state_bytes / 1e6:6.2f} {large.state_bytes / 1e6:7.2f} {k['state']:5.2f} | {verdict}"
    )


def print_shape(shape: Shape, size: int, results: list[Growth | Failure]) -> None:
    print(f"{shape.name}, N = {size}: {shape.summary}")
    print(f"  {'step':12}" + "".join(f" | {cost:>14} {'k':>5}" for cost in ("cpu s", "rss MB", "esker.db MB")) + " |")
    for result in results:
        print(
            f"  {result.step.name:12} | "
            + (row(result) if isinstance(result, Growth) else f"FAILED {result.faults[0]}")
        )
    print(flush=True)


def record(shape: str, size: int, result: Growth | Failure) -> dict[str, object]:
    fields: dict[str, object] = {"shape": shape, "size": size, "step": result.step.name, "faults": result.faults}
    if isinstance(result, Growth):
        fields |= {"small": asdict(result.small), "large": asdict(result.large), "exponents": result.exponents}
        fields["follows_output"] = result.follows_output
    return fields
