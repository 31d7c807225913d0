"""Checks that an engine's costs grow linearly with the size of a configuration.

Each shape runs at its size N and at 10N. The exponent k of a cost is such that it grows as N^k.
"""

import json

from . import commands, dependencies, diagnostics, expressions, modules, refactoring
from .measure import measure
from .report import print_heading, print_shape, record
from .scenario import Shape

CATALOGUE: dict[str, Shape] = {
    shape.name: shape
    for group in (expressions, dependencies, modules, refactoring, diagnostics, commands)
    for shape in group.SHAPES
}


def run(program: str, names: list[str], scale: float, timeout: float, *, as_json: bool) -> int:
    """Measures the named shapes, or all of them, and returns the exit status."""
    names = names or list(CATALOGUE)
    records: list[dict[str, object]] = []
    failed: list[str] = []
    if not as_json:
        print_heading()
    for name in names:
        shape = CATALOGUE[name]
        size = max(2, round(shape.size * scale))
        results = list(measure(program, shape, size, timeout))
        records += (record(name, size, result) for result in results)
        if any(result.faults for result in results):
            failed.append(name)
        if not as_json:
            print_shape(shape, size, results)
    passed = len(names) - len(failed)
    if as_json:
        print(json.dumps({"engine": program, "passed": passed, "failed": len(failed), "results": records}, indent=2))
    else:
        print(f"{passed} passed, {len(failed)} failed" + "".join(f"\n  {name}" for name in failed))
    return 1 if failed else 0
