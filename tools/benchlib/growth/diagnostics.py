"""Shapes that give N errors or N warnings."""

from collections.abc import Mapping

from ..meter import QUIET
from . import hcl
from .hcl import resource, times
from .scenario import Scenario, Shapes, Step, prints, repeats

SHAPES = Shapes()


def failing(files: Mapping[str, str], n: int) -> Scenario:
    steps = [
        Step("validate", ("validate", "-no-color"), prints("Error: "), status=1),
        Step("as JSON", ("validate", "-json"), repeats('"severity": "error"', n), status=1),
        Step("plan", ("plan", *QUIET), prints("Error: "), status=1),
    ]
    return Scenario(files, steps)


def undeclared(i: int) -> str:
    return resource(f"server{i}", f"var.absent{i}")


@SHAPES.of_size(1000)
def errors_in_one_file(n: int) -> Scenario:
    """N references to undeclared variables, in one file"""
    return failing({"main.tf": times(n, undeclared)}, n)


@SHAPES.of_size(1000)
def errors_in_many_files(n: int) -> Scenario:
    """N references to undeclared variables, one to a file"""
    return failing({f"part{i}.tf": undeclared(i) for i in range(n)}, n)


@SHAPES.of_size(500)
def misspelled_names(n: int) -> Scenario:
    """N misspelled references, among N declared names that could be suggested"""
    return failing(
        {"main.tf": times(n, lambda i: hcl.variable(f"subnet_{i}") + resource(f"server{i}", f"var.subnets_{i}"))}, n
    )


@SHAPES.of_size(500)
def undeclared_resources(n: int) -> Scenario:
    """N resources each refer to a resource that is not declared"""
    return failing({"main.tf": times(n, lambda i: resource(f"server{i}", f"terraform_data.absent{i}.id"))}, n)


@SHAPES.of_size(1000)
def errors_in_instances(n: int) -> Scenario:
    """each of N instances asks a map of N for a key that it lacks"""
    main = resource("server", 'var.hosts["${each.key}x"].name', "for_each = var.hosts")
    return Scenario({**hcl.inputs(n), "main.tf": main}, [Step("plan", ("plan", *QUIET), prints("Error: "), status=1)])


@SHAPES.of_size(1000)
def warnings(n: int) -> Scenario:
    """N check blocks fail, and N values in a .tfvars file have no variable"""
    main = hcl.variable("size", "default = -1")
    main += times(n, lambda i: hcl.block(f'check "size{i}"', hcl.condition("assert", f"var.size == {i}")))
    steps = [
        Step("plan", ("plan", *QUIET), prints("Warning: ")),
        Step("apply", ("apply", *QUIET, "-auto-approve"), prints("Warning: ", "Apply complete!")),
    ]
    return Scenario({"main.tf": main, "terraform.tfvars": times(n, lambda i: f"unused{i} = {i}\n")}, steps)


@SHAPES.of_size(500)
def errors_in_modules(n: int) -> Scenario:
    """a precondition fails in each of N module instances, and N root blocks depend on those"""
    check = hcl.block("lifecycle", hcl.condition("precondition", 'var.name == ""'))
    child = (
        hcl.variable("name")
        + resource("server", "var.name", check)
        + hcl.output("name", "terraform_data.server.output")
    )
    main = hcl.module("each", "for_each = var.hosts", "name = each.key")
    main += times(n, lambda i: resource(f"record{i}", f'module.each["{hcl.name(i)}"].name'))
    steps = [Step("plan", ("plan", *QUIET), prints("A precondition failed"), status=1)]
    return Scenario({**hcl.inputs(n), "main.tf": main, "child/main.tf": child}, steps)
