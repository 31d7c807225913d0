"""Shapes in which each of N instances or elements reads a collection of N."""

import json
from collections.abc import Mapping

from . import hcl
from .hcl import name, names, resource
from .scenario import Scenario, Shapes, lifecycle

SHAPES = Shapes()
COUNT = "count = length(var.names)"
FOR_EACH = "for_each = var.hosts"


def each_gives_its_name(
    n: int, repetition: str, value: str, *, beside: str = "", objects: int = 0, files: Mapping[str, str] = {}
) -> Scenario:
    """N instances, in each of which `value` is its name. The blocks `beside` them make `objects` more."""
    main = beside + resource("each", value, repetition) + hcl.digest_of_instances("each")
    return lifecycle({**hcl.inputs(n), **files, "main.tf": main}, n + objects, names(n))


def reading_servers(n: int, repetition: str, value: str) -> Scenario:
    """As `each_gives_its_name`, beside N instances of terraform_data.server."""
    servers = resource("server", "var.names[count.index]" if repetition == COUNT else "each.key", repetition)
    return each_gives_its_name(n, repetition, value, beside=servers, objects=n)


@SHAPES.of_size(500)
def element_splat(n: int) -> Scenario:
    """element(x[*].output, count.index)"""
    return reading_servers(n, COUNT, "element(terraform_data.server[*].output, count.index)")


@SHAPES.of_size(500)
def concat_splat(n: int) -> Scenario:
    """element(concat(x.*.output, [""]), count.index)"""
    return reading_servers(n, COUNT, 'element(concat(terraform_data.server.*.output, [""]), count.index)')


@SHAPES.of_size(500)
def lookup_resource(n: int) -> Scenario:
    """lookup(x, each.key, null).output, where x is a resource with for_each"""
    return reading_servers(n, FOR_EACH, "lookup(terraform_data.server, each.key, null).output")


@SHAPES.of_size(1000)
def contains_keys(n: int) -> Scenario:
    """contains(keys(var.hosts), each.key)"""
    return each_gives_its_name(n, FOR_EACH, 'contains(keys(var.hosts), each.key) ? each.key : "none"')


@SHAPES.of_size(1000)
def index_of(n: int) -> Scenario:
    """index(var.names, each.key)"""
    return each_gives_its_name(n, "for_each = toset(var.names)", 'format("n%06d", index(var.names, each.key))')


@SHAPES.of_size(1000)
def lookup_element(n: int) -> Scenario:
    """lookup, element, length, try and can on variables, in each instance"""
    key = "element(var.names, count.index % length(var.names))"
    value = f'can(var.hosts["absent"]) ? "" : try(var.hosts["x${{count.index}}"].name, lookup(var.hosts, {key}).name)'
    return each_gives_its_name(n, COUNT, value)


@SHAPES.of_size(1000)
def rebuilt_map(n: int) -> Scenario:
    """merge, zipmap, values, flatten, distinct and toset of whole variables, in each instance"""
    keys = "sort(toset(distinct(flatten([var.names, []]))))"
    return each_gives_its_name(n, FOR_EACH, f"merge(zipmap({keys}, values(var.hosts)), {{}})[each.key].name")


@SHAPES.of_size(1000)
def filter_by_key(n: int) -> Scenario:
    """[for h in var.hosts : h.name if h.name == each.key][0]"""
    return each_gives_its_name(n, FOR_EACH, "[for host in var.hosts : host.name if host.name == each.key][0]")


@SHAPES.of_size(1000)
def conditional_maps(n: int) -> Scenario:
    """a conditional between two large maps, decided by each instance"""
    spare = hcl.local("spare", "{ for key, host in var.hosts : key => host }")
    return each_gives_its_name(
        n, FOR_EACH, '(each.value.zone == "zone-0" ? var.hosts : local.spare)[each.key].name', beside=spare
    )


@SHAPES.of_size(1000)
def decoded_file(n: int) -> Scenario:
    """yamldecode(file(...))[each.key]"""
    text = hcl.times(n, lambda i: f"{name(i)}:\n  name: {name(i)}\n")
    value = 'yamldecode(file("${path.module}/hosts.yaml"))[each.key].name'
    return each_gives_its_name(n, FOR_EACH, value, files={"hosts.yaml": text})


@SHAPES.of_size(1000)
def template_file(n: int) -> Scenario:
    """templatefile in each instance, given the whole map and a key"""
    value = 'templatefile("${path.module}/host.tftpl", { hosts = var.hosts, key = each.key })'
    return each_gives_its_name(n, FOR_EACH, value, files={"host.tftpl": "${hosts[key].name}"})


@SHAPES.of_size(1000)
def sensitive_map(n: int) -> Scenario:
    """a sensitive map of N passwords, of which each instance reads one"""
    main = hcl.variable("passwords", "type = map(string)", "sensitive = true")
    main += resource("each", '{ name = each.key, password = lookup(var.passwords, each.key, "") }', FOR_EACH)
    main += hcl.digest("[for it in terraform_data.each : nonsensitive(sensitive(it.input.name))]")
    passwords = json.dumps({"passwords": {key: f"password-of-{key}" for key in names(n)}})
    return lifecycle({**hcl.inputs(n), "main.tf": main, "passwords.auto.tfvars.json": passwords}, n, names(n))


@SHAPES.of_size(1000)
def conditions(n: int) -> Scenario:
    """a precondition and a postcondition in each instance, which search a list"""
    checks = hcl.block(
        "lifecycle",
        hcl.condition("precondition", "contains(var.names, each.key) && length(var.hosts) > 0"),
        hcl.condition("postcondition", "contains(keys(var.hosts), self.output)"),
    )
    return each_gives_its_name(n, f"{FOR_EACH}\n{checks}", "each.key")


def one_value(n: int, value: str, beside: str = "") -> Scenario:
    """One resource that holds `value`, an expression that lists the N names."""
    main = beside + resource("all", value) + hcl.digest("terraform_data.all.output")
    return lifecycle({**hcl.inputs(n), "main.tf": main}, 1, names(n))


@SHAPES.of_size(3000)
def for_with_search(n: int) -> Scenario:
    """one for expression that calls contains, keys, index and lookup for each element"""
    found = "var.names[index(var.names, lookup(var.hosts, key).name)]"
    return one_value(n, f"[for key in var.names : {found} if contains(keys(var.hosts), key)]")


@SHAPES.of_size(3000)
def collection_functions(n: int) -> Scenario:
    """setproduct, merge(...), distinct, transpose, matchkeys and set functions, once each"""
    steps = hcl.block(
        "locals",
        'pairs = [for pair in setproduct(var.names, ["a", "b"]) : { (pair[0]) = pair[1] }]',
        "merged = keys(merge(local.pairs...))",
        "unique = distinct(concat(local.merged, var.names))",
        "by_zone = { for key in local.unique : var.hosts[key].zone => key... }",
        "matched = matchkeys(var.names, var.names, keys(transpose(local.by_zone)))",
        'common = setsubtract(setintersection(setunion(local.matched, ["x"]), var.names), ["y"])',
        'text = "%{ for key in local.common }${key} %{ endfor }"',
    )
    return one_value(n, 'compact(flatten(chunklist(regexall("[a-z0-9]+", local.text), 10)))', steps)


@SHAPES.of_size(2000)
def validated_tfvars(n: int) -> Scenario:
    """a .tfvars file of N objects, for a set with a validation"""
    unique = "length(distinct([for rule in var.rules : rule.name])) == length(var.rules)"
    known = "alltrue([for rule in var.rules : contains(var.names, rule.name)])"
    main = hcl.variable(
        "rules",
        "type = set(object({ name = string, ports = optional(list(number), [443]) }))",
        hcl.condition("validation", unique),
        hcl.condition("validation", known),
    )
    main += resource("all", "var.rules[*].name") + hcl.digest("terraform_data.all.output")
    rules = hcl.listed(f'{{ name = "{key}" }}' for key in names(n))
    return lifecycle({**hcl.inputs(n), "main.tf": main, "rules.auto.tfvars": f"rules = {rules}\n"}, 1, names(n))
