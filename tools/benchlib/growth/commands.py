"""Shapes for the commands and flags that the other shapes do not run."""

import json

from ..meter import QUIET, expect
from . import hcl
from .hcl import name, names, resource, times
from .scenario import Scenario, Shapes, Step, apply, digest_line, plan, prints, repeats

SHAPES = Shapes()


def pairs(n: int, suffix: str = "") -> dict[str, str]:
    """N servers that read one local, and a record for each."""
    main = hcl.local("suffix", f'"{suffix}"') + hcl.digest_of_blocks("record", n)
    main += times(n, lambda i: resource(f"server{i}", f'"{name(i)}${{local.suffix}}"'))
    main += times(n, lambda i: resource(f"record{i}", f"terraform_data.server{i}.output"))
    return {"main.tf": main}


@SHAPES.of_size(400)
def other_commands(n: int) -> Scenario:
    """validate, fmt, graph, saved plans, JSON output and state commands, on 2N blocks"""

    def check_plan(text: str) -> None:
        expect("changes shown", len(json.loads(text)["resource_changes"]), 2 * n)

    def check_state(text: str) -> None:
        expect("objects shown", len(json.loads(text)["values"]["root_module"]["resources"]), 2 * n)

    edited = pairs(n, "-b")
    steps = [
        Step("init", ("init", *QUIET), prints("initialized")),
        Step("validate", ("validate", "-no-color"), prints("valid")),
        Step("fmt", ("fmt", "-check", "-diff"), prints("+  input = 0"), {"ragged.tf": ragged(n)}, status=3),
        Step("graph", ("graph",), repeats(" -> ", n), {"ragged.tf": ""}),
        plan("-out=saved.plan", name="plan -out", add=2 * n),
        Step("show plan", ("show", "-json", "saved.plan"), check_plan),
        Step("apply saved", ("apply", *QUIET, "saved.plan"), prints(f"{2 * n} added", digest_line(names(n)))),
        Step("state list", ("state", "list"), repeats("\n", 2 * n)),
        Step("show", ("show", "-no-color"), repeats('resource "terraform_data"', 2 * n)),
        Step("show -json", ("show", "-json"), check_state),
        Step("impact", ("impact", "terraform_data.server*"), prints("terraform_data.record0")),
        Step("plan -json", ("plan", "-json"), repeats('"planned_change"', 2 * n), edited),
        Step("review", ("review", *QUIET), prints(f"{2 * n} to update")),
        Step("why", ("why", "terraform_data.record*"), prints("terraform_data.record0")),
        apply([f"{key}-b" for key in names(n)], "update", change=2 * n),
        Step("state rm", ("state", "rm", *(f"terraform_data.record{i}" for i in range(n))), prints(str(n))),
    ]
    return Scenario(pairs(n), steps)


def ragged(n: int) -> str:
    return times(n, lambda i: resource(f"ragged{i}", f"   {i}"))


@SHAPES.of_size(400)
def targets(n: int) -> Scenario:
    """N addresses given to -target, -exclude and -replace"""
    records = [f"terraform_data.record{i}" for i in range(n)]
    steps = [
        plan(*(f"-target={it}" for it in records), name="-target", add=2 * n),
        plan(*(f"-exclude={it}" for it in records), name="-exclude", add=n),
        apply(names(n), add=2 * n),
        plan(*(f"-replace={it}" for it in records), name="-replace", add=n, destroy=n),
        plan("-destroy", *(f"-target={it}" for it in records), name="-destroy", destroy=n),
    ]
    return Scenario(pairs(n), steps)
