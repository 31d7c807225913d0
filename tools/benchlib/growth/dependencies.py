"""Shapes with many dependencies between the blocks of one module."""

from dataclasses import replace

from . import hcl
from .hcl import name, names, resource, times
from .scenario import Scenario, Shapes, apply, lifecycle

SHAPES = Shapes()


def servers(n: int) -> str:
    return times(n, lambda i: resource(f"server{i}", f'"{name(i)}"'))


def gathered(n: int) -> str:
    return servers(n) + hcl.local("ids", hcl.listed(f"terraform_data.server{i}.output" for i in range(n)))


def gathered_for_blocks(n: int) -> dict[str, str]:
    readers = times(n, lambda i: resource(f"reader{i}", f"local.ids[{i}]"))
    return {"main.tf": gathered(n) + readers + hcl.digest_of_blocks("reader", n)}


@SHAPES.of_size(300)
def gather_blocks(n: int) -> Scenario:
    """a local gathers the ids of N blocks, and N other blocks read it"""
    return lifecycle(gathered_for_blocks(n), 2 * n, names(n), pulls=False)


@SHAPES.of_size(100)
def gather_pull(n: int) -> Scenario:
    """gather-blocks, small enough for `state pull`"""
    return lifecycle(gathered_for_blocks(n), 2 * n, names(n))


@SHAPES.of_size(300)
def gather_count(n: int) -> Scenario:
    """a local gathers the ids of N blocks, and N instances of one block read it"""
    main = (
        gathered(n) + resource("reader", "local.ids[count.index]", f"count = {n}") + hcl.digest_of_instances("reader")
    )
    return lifecycle({"main.tf": main}, 2 * n, names(n), pulls=False)


@SHAPES.of_size(300)
def gather_and_own(n: int) -> Scenario:
    """N blocks each read a local that gathers N ids, and one resource of their own"""
    pairs = times(
        n,
        lambda i: (
            resource(f"own{i}", '""')
            + resource(f"reader{i}", f'"${{local.ids[{i}]}}${{terraform_data.own{i}.output}}"')
        ),
    )
    return lifecycle({"main.tf": gathered(n) + pairs + hcl.digest_of_blocks("reader", n)}, 3 * n, names(n), pulls=False)


@SHAPES.of_size(400)
def blocks_read_splat(n: int) -> Scenario:
    """N separate blocks each take one element of x[*].output"""
    main = resource("server", 'format("n%06d", count.index)', f"count = {n}")
    main += times(n, lambda i: resource(f"reader{i}", f"element(terraform_data.server[*].output, {i})"))
    return lifecycle({"main.tf": main + hcl.digest_of_blocks("reader", n)}, 2 * n, names(n))


@SHAPES.of_size(1000)
def local_chain(n: int) -> Scenario:
    """N locals, each of which reads the one before"""
    main = resource("first", "0") + hcl.local("step0", "terraform_data.first.output")
    main += times(n, lambda i: hcl.local(f"step{i + 1}", f"local.step{i} + 1"))
    main += resource("last", f"local.step{n}") + hcl.digest("[terraform_data.last.output]")
    return lifecycle({"main.tf": main}, 2, [str(n)])


@SHAPES.of_size(150)
def resource_chain(n: int) -> Scenario:
    """N create_before_destroy resources, each of which reads the one before; then all are replaced"""

    def chain(start: int) -> dict[str, str]:
        def link(i: int) -> str:
            value = f"terraform_data.link{i - 1}.output + 1" if i else str(start)
            return resource(
                f"link{i}", value, f"triggers_replace = {value}", "lifecycle { create_before_destroy = true }"
            )

        return {"main.tf": times(n, link) + hcl.digest(f"[terraform_data.link{n - 1}.output]")}

    replaced = replace(apply([str(n + 1)], "replace", add=n, destroy=n), edits=chain(2))
    return lifecycle(chain(1), n, [str(n)], then=[replaced], pulls=False)


@SHAPES.of_size(400)
def replace_triggers(n: int) -> Scenario:
    """N instances whose replace_triggered_by names one of N others; then all of those change"""

    def files(release: int) -> dict[str, str]:
        triggers = "lifecycle { replace_triggered_by = [terraform_data.release[each.key]] }"
        main = resource("release", str(release), "for_each = var.hosts")
        main += resource("server", "each.key", "for_each = var.hosts", triggers)
        return {**hcl.inputs(n), "main.tf": main + hcl.digest_of_instances("server")}

    replaced = replace(apply(names(n), "replace", add=n, change=n, destroy=n), edits=files(2))
    return lifecycle(files(1), 2 * n, names(n), then=[replaced])


@SHAPES.of_size(500)
def provider_aliases(n: int) -> Scenario:
    """N provider aliases, with one resource each"""
    main = times(n, lambda i: hcl.block('provider "terraform"', f'alias = "account{i}"'))
    main += times(n, lambda i: resource(f"server{i}", f'"{name(i)}"', f"provider = terraform.account{i}"))
    return lifecycle({"main.tf": main + hcl.digest_of_blocks("server", n)}, n, names(n))


@SHAPES.of_size(500)
def root_outputs(n: int) -> Scenario:
    """N root outputs and N check blocks, each of which reads one instance"""
    main = resource("server", "each.key", "for_each = var.hosts") + hcl.digest_of_instances("server")
    for key in names(n):
        value = f'terraform_data.server["{key}"].output'
        main += hcl.output(key, value) + hcl.block(f'check "{key}"', hcl.condition("assert", f'{value} == "{key}"'))
    return lifecycle({**hcl.inputs(n), "main.tf": main}, n, names(n))
