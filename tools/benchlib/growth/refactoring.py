"""Shapes that move, import, forget or rename N objects."""

from dataclasses import replace

from ..meter import QUIET
from . import hcl
from .hcl import block, name, names, resource, times
from .scenario import (
    Scenario,
    Shapes,
    Step,
    apply,
    destroy,
    digest_line,
    lifecycle,
    plan,
    prints,
    pull,
    replan,
)

SHAPES = Shapes()
BY_COUNT = resource("server", "var.names[count.index]", "count = length(var.names)") + hcl.digest_of_instances("server")
BY_KEY = resource("server", "each.key", "for_each = var.hosts") + hcl.digest_of_instances("server")


def moved(old: str, new: str) -> str:
    return block("moved", f"from = {old}", f"to = {new}")


@SHAPES.of_size(700)
def moved_instances(n: int) -> Scenario:
    """N moved blocks turn count into for_each"""
    moves = times(n, lambda i: moved(f"terraform_data.server[{i}]", f'terraform_data.server["{name(i)}"]'))
    steps = [replace(apply(names(n), "move"), edits={"main.tf": BY_KEY + moves}), replace(replan(), name="after move")]
    return lifecycle({**hcl.inputs(n), "main.tf": BY_COUNT}, n, names(n), then=steps)


@SHAPES.of_size(500)
def moved_blocks(n: int) -> Scenario:
    """N moved blocks rename N resources, and then N removed blocks forget them"""

    def servers(prefix: str) -> str:
        return times(n, lambda i: resource(f"{prefix}{i}", f'"{name(i)}"')) + hcl.digest_of_blocks(prefix, n)

    moves = times(n, lambda i: moved(f"terraform_data.old{i}", f"terraform_data.new{i}"))
    removals = times(n, lambda i: block("removed", f"from = terraform_data.new{i}", "lifecycle { destroy = false }"))
    steps = [
        apply(names(n), add=n),
        replace(apply(names(n), "move"), edits={"main.tf": servers("new") + moves}),
        replace(apply([], "forget"), edits={"main.tf": removals + hcl.digest("[]")}),
        pull(0),
    ]
    return Scenario({"main.tf": servers("old")}, steps)


@SHAPES.of_size(700)
def renamed_keys(n: int) -> Scenario:
    """all N keys of a for_each change, with no moved blocks"""
    renamed = resource("server", "each.value", 'for_each = { for key in var.names : "new-${key}" => key }')
    edits = {"main.tf": renamed + hcl.digest_of_instances("server")}
    steps = [
        replace(plan(name="plan rename", add=n, destroy=n), edits=edits),
        apply(names(n), "rename", add=n, destroy=n),
    ]
    return lifecycle({**hcl.inputs(n), "main.tf": BY_KEY}, n, names(n), then=steps)


@SHAPES.of_size(500)
def import_blocks(n: int) -> Scenario:
    """N import blocks, and one import block with a for_each of N"""
    main = times(n, lambda i: block("import", f'to = terraform_data.listed["{name(i)}"]', f'id = "listed-{i}"'))
    main += block("import", "for_each = var.hosts", "to = terraform_data.looped[each.key]", "id = each.key")
    for label in ("listed", "looped"):
        main += block(f'resource "terraform_data" "{label}"', "for_each = var.hosts")
    main += hcl.digest("values(terraform_data.looped)[*].id")
    steps = [
        Step("plan", ("plan", *QUIET), prints(f"{2 * n} to import, 0 to add")),
        Step("apply", ("apply", *QUIET, "-auto-approve"), prints(f"{2 * n} imported, 0 added", digest_line(names(n)))),
        replan(),
        pull(2 * n),
        destroy(2 * n),
    ]
    return Scenario({**hcl.inputs(n), "main.tf": main}, steps)


@SHAPES.of_size(2000)
def edited_collections(n: int) -> Scenario:
    """one resource holds a list, a map and a text of N entries; then every other entry changes"""

    def files(suffix: str) -> dict[str, str]:
        main = hcl.local("items", f'[for i, key in var.names : i % 2 == 0 ? key : "${{key}}{suffix}"]')
        main += resource(
            "all", '{ list = local.items, map = zipmap(var.names, local.items), text = join("\\n", local.items) }'
        )
        return {**hcl.inputs(n), "main.tf": main + hcl.digest("terraform_data.all.output.list")}

    edited = [key + "-b" * (i % 2) for i, key in enumerate(names(n))]
    steps = [replace(plan(name="plan edit", change=1), edits=files("-b")), apply(edited, "edit", change=1)]
    return lifecycle(files(""), 1, names(n), then=steps)
