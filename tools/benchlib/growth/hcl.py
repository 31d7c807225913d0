"""Pieces of configuration that the growth shapes share."""

import json
from collections.abc import Callable, Iterable


def block(header: str, *lines: str) -> str:
    return header + " {\n" + "".join(f"  {line}\n" for text in lines for line in text.splitlines()) + "}\n"


def resource(name: str, value: str, *lines: str) -> str:
    return block(f'resource "terraform_data" "{name}"', *lines, f"input = {value}")


def module(name: str, *lines: str, source: str = "./child") -> str:
    return block(f'module "{name}"', f'source = "{source}"', *lines)


def variable(name: str, *lines: str) -> str:
    return block(f'variable "{name}"', *lines)


def output(name: str, value: str, *lines: str) -> str:
    return block(f'output "{name}"', f"value = {value}", *lines)


def local(name: str, value: str) -> str:
    return block("locals", f"{name} = {value}")


def condition(kind: str, test: str) -> str:
    return block(kind, f"condition = {test}", 'error_message = "The value is not allowed."')


def listed(items: Iterable[str]) -> str:
    return "[\n" + "".join(f"  {item},\n" for item in items) + "]"


def times(count: int, text: Callable[[int], str]) -> str:
    return "".join(map(text, range(count)))


def digest(tokens: str) -> str:
    """The output by which a shape's values are checked, given an expression that lists them."""
    return output("digest", f'sha256(join(",", sort({tokens})))')


def digest_of_instances(name: str) -> str:
    return digest(f"[for it in terraform_data.{name} : it.output]")


def digest_of_blocks(prefix: str, count: int) -> str:
    return digest(listed(f"terraform_data.{prefix}{i}.output" for i in range(count)))


def name(i: int) -> str:
    """Names sort as their numbers do."""
    return f"n{i:06}"


def names(count: int) -> list[str]:
    return [name(i) for i in range(count)]


def hosts(count: int) -> dict[str, dict[str, str]]:
    return {name(i): {"name": name(i), "zone": f"zone-{i % 3}"} for i in range(count)}


HOSTS_TYPE = "type = map(object({ name = string, zone = string, port = optional(number, 443) }))"


def inputs(count: int) -> dict[str, str]:
    """Files that give a root module `var.names`, a list, and `var.hosts`, a map by those names."""
    return {
        "variables.tf": variable("names", "type = list(string)") + variable("hosts", HOSTS_TYPE),
        "terraform.tfvars.json": json.dumps({"names": names(count), "hosts": hosts(count)}),
    }
