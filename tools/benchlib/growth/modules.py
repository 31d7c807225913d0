"""Shapes with many modules, or with many values passed between modules."""

import json
from collections.abc import Callable

from . import hcl
from .hcl import module, name, names, output, resource, times, variable
from .scenario import Scenario, Shapes, lifecycle

SHAPES = Shapes()
SERVER = variable("name") + resource("server", "var.name") + output("name", "terraform_data.server.output")
HOST = (
    variable("hosts", hcl.HOSTS_TYPE)
    + variable("key")
    + resource("server", "var.hosts[var.key].name")
    + output("name", "terraform_data.server.output")
)
# This has to be converted to the type of HOST's variable.
UNTYPED_HOSTS = hcl.local("hosts", '{ for key in var.names : key => { name = key, zone = "a" } }')


def digest_of_calls(n: int) -> str:
    return hcl.digest(hcl.listed(f"module.call{i}.name" for i in range(n)))


def plain_call(i: int) -> str:
    return module(f"call{i}", f'name = "{name(i)}"')


def chained_call(i: int) -> str:
    return module(f"call{i}", f'name = "{name(i)}"', f"depends_on = [module.call{i - 1}]" if i else "")


def chained_modules(n: int) -> dict[str, str]:
    child = SERVER + times(9, lambda i: resource(f"part{i}", str(i)))
    return {"main.tf": times(n, chained_call) + digest_of_calls(n), "child/main.tf": child}


@SHAPES.of_size(40)
def module_chain(n: int) -> Scenario:
    """N modules of 10 resources, chained by depends_on"""
    return lifecycle(chained_modules(n), 10 * n, names(n), pulls=False)


@SHAPES.of_size(12)
def module_chain_pull(n: int) -> Scenario:
    """module-chain, small enough for `state pull`"""
    return lifecycle(chained_modules(n), 10 * n, names(n))


@SHAPES.of_size(300)
def module_map_argument(n: int) -> Scenario:
    """one typed map of N, passed to N module instances"""
    main = UNTYPED_HOSTS + module("each", "for_each = local.hosts", "hosts = local.hosts", "key = each.key")
    main += hcl.digest("values(module.each)[*].name")
    return lifecycle({**hcl.inputs(n), "main.tf": main, "child/main.tf": HOST}, n, names(n))


@SHAPES.of_size(300)
def module_map_locals(n: int) -> Scenario:
    """each of N module instances validates the same map of N, and derives a local from it"""
    valid = hcl.condition("validation", 'alltrue([for host in var.hosts : host.name != ""])')
    child = variable("hosts", valid) + variable("key")
    child += hcl.local("names", "{ for key, host in var.hosts : key => host.name }")
    child += resource("server", "local.names[var.key]") + output("name", "terraform_data.server.output")
    main = module("each", "for_each = var.hosts", "hosts = var.hosts", "key = each.key")
    main += hcl.digest("values(module.each)[*].name")
    return lifecycle({**hcl.inputs(n), "main.tf": main, "child/main.tf": child}, n, names(n))


@SHAPES.of_size(300)
def calls_map_argument(n: int) -> Scenario:
    """one typed map of N, passed to N separate module calls"""
    main = (
        UNTYPED_HOSTS
        + times(n, lambda i: module(f"call{i}", "hosts = local.hosts", f'key = "{name(i)}"'))
        + digest_of_calls(n)
    )
    return lifecycle({**hcl.inputs(n), "main.tf": main, "child/main.tf": HOST}, n, names(n))


@SHAPES.of_size(500)
def module_splat(n: int) -> Scenario:
    """N module instances each read one of N others, by index and by module.x[*].name"""
    main = module("first", f"count = {n}", "name = var.names[count.index]")
    main += module("second", f"count = {n}", "name = module.first[count.index].name")
    main += module("third", f"count = {n}", "name = element(module.second[*].name, count.index)")
    main += hcl.digest("module.third[*].name")
    return lifecycle({**hcl.inputs(n), "main.tf": main, "child/main.tf": SERVER}, 3 * n, names(n))


@SHAPES.of_size(300)
def calls_after_module(n: int) -> Scenario:
    """N separate module calls, each of which depends_on one module of N blocks"""
    main = module("network", source="./network") + digest_of_calls(n)
    main += times(n, lambda i: module(f"call{i}", f'name = "{name(i)}"', "depends_on = [module.network]"))
    files = {
        "main.tf": main,
        "child/main.tf": SERVER,
        "network/main.tf": times(n, lambda i: resource(f"part{i}", str(i))),
    }
    return lifecycle(files, 2 * n, names(n), pulls=False)


@SHAPES.of_size(500)
def wide_module(n: int) -> Scenario:
    """one module with N variables, N resources and N outputs"""
    child = times(
        n,
        lambda i: (
            variable(f"in{i}")
            + resource(f"part{i}", f"var.in{i}")
            + output(f"out{i}", f"terraform_data.part{i}.output")
        ),
    )
    main = module("wide", *(f'in{i} = "{name(i)}"' for i in range(n)))
    main += hcl.digest(hcl.listed(f"module.wide.out{i}" for i in range(n)))
    return lifecycle({"main.tf": main, "child/main.tf": child}, n, names(n))


@SHAPES.of_size(500)
def module_folders(n: int) -> Scenario:
    """N module calls, each with a folder of its own"""
    main = times(n, lambda i: module(f"call{i}", f'name = "{name(i)}"', source=f"./child{i}")) + digest_of_calls(n)
    return lifecycle({"main.tf": main} | {f"child{i}/main.tf": SERVER for i in range(n)}, n, names(n))


@SHAPES.of_size(200)
def nested_modules(n: int) -> Scenario:
    """N module instances, each with modules nested five deep"""
    files = {"level5/main.tf": SERVER}
    for level in range(1, 5):
        inner = module("inner", "count = 1", "name = terraform_data.server.output", source=f"../level{level + 1}")
        files[f"level{level}/main.tf"] = (
            variable("name") + resource("server", "var.name") + inner + output("name", "one(module.inner[*].name)")
        )
    main = module("each", "for_each = var.hosts", "name = each.key", source="./level1")
    files["main.tf"] = main + hcl.digest("values(module.each)[*].name")
    return lifecycle(hcl.inputs(n) | files, 5 * n, names(n))


def reading_state(n: int, call: Callable[[int], str]) -> Scenario:
    """N calls of a module that makes a secret, and then reads a terraform_remote_state."""
    outputs = {"suffix": {"value": "", "type": "string"}}
    state = {"version": 4, "terraform_version": "1.5.0", "serial": 1, "lineage": "shared", "outputs": outputs}
    child = variable("name") + resource("password", 'sensitive("password-of-${var.name}")')
    child += hcl.block(
        'data "terraform_remote_state" "shared"',
        'backend = "local"',
        'config = { path = "${path.root}/network/terraform.tfstate" }',
        "depends_on = [terraform_data.password]",
    )
    child += output("name", '"${var.name}${data.terraform_remote_state.shared.outputs.suffix}"')
    files = {
        "main.tf": times(n, call) + digest_of_calls(n),
        "child/main.tf": child,
        "network/terraform.tfstate": json.dumps({**state, "resources": []}),
    }
    return lifecycle(files, n, names(n), pulls=False)


@SHAPES.of_size(150)
def modules_read_state(n: int) -> Scenario:
    """each of N module calls makes a secret, and then reads a data source"""
    return reading_state(n, plain_call)


@SHAPES.of_size(80)
def chain_reads_state(n: int) -> Scenario:
    """modules-read-state, with the calls chained by depends_on"""
    return reading_state(n, chained_call)
