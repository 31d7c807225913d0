"""The four engine shapes: generated configurations, with the answers that they should give."""

import hashlib
import json
import math
import random
from collections.abc import Callable
from dataclasses import dataclass

BLOCKS_PER_FILE = 25


@dataclass(frozen=True)
class Workload:
    """A configuration in which var.revision feeds exactly one resource, `changed`."""

    files: dict[str, str]
    tokens: dict[str, str]  # address -> output.token at revision 1
    changed: str  # its token ends in the revision

    def token(self, address: str, revision: int) -> str:
        token = self.tokens[address]
        return token[:-1] + str(revision) if address == self.changed else token

    def digest(self, revision: int) -> str:
        return sha256(",".join(sorted(self.token(address, revision) for address in self.tokens)))


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def interface(tokens: str) -> str:
    """The variable and the output that every shape has, given an expression listing its tokens."""
    return f"""variable "revision" {{
  type = number
}}

output "digest" {{
  value = sha256(join(",", sort({tokens})))
}}
"""


def spread(blocks: list[str], tokens: dict[str, str]) -> Workload:
    """A workload of separate root blocks, the last of which is the one that changes."""
    files = {
        f"part_{start:06}.tf": "\n".join(blocks[start : start + BLOCKS_PER_FILE])
        for start in range(0, len(blocks), BLOCKS_PER_FILE)
    }
    files["main.tf"] = interface("[\n" + "".join(f"    {a}.output.token,\n" for a in tokens) + "  ]")
    return Workload(files, tokens, list(tokens)[-1])


def flat(size: int) -> Workload:
    blocks, tokens = [], {}
    for i in range(size):
        revision = "${var.revision}" if i == size - 1 else "1"
        tokens[f"terraform_data.host_{i}"] = f"host-{i}-r1"
        blocks.append(f"""resource "terraform_data" "host_{i}" {{
  input = {{
    token   = "host-{i}-r{revision}"
    machine = {{ cpus = {2 << i % 4}, memory_gb = {4 << i % 4}, spot = {json.dumps(i % 3 == 0)} }}
    network = {{ address = "10.{i // 250 % 250}.{i % 250}.10", ports = [22, 443, {8000 + i % 100}] }}
    disks   = [{{ mount = "/", size_gb = 40 }}, {{ mount = "/data", size_gb = {100 + i % 7 * 50} }}]
    tags    = {{ team = "team-{i % 12}", tier = "{("web", "api", "db")[i % 3]}", env = "production" }}
  }}
}}
""")
    return spread(blocks, tokens)


def fanout(size: int) -> Workload:
    tokens = {}
    for i in range(size):
        tokens[f'terraform_data.host["h{i}"]'] = f"host-{i}"
        tokens[f'terraform_data.record["h{i}"]'] = f"HOST-{i}-r1"
    resources = """locals {
  hosts = jsondecode(file("${path.module}/hosts.json"))
}

resource "terraform_data" "host" {
  for_each = local.hosts
  input    = { token = "host-${each.value.number}", zone = each.value.zone }
}

resource "terraform_data" "record" {
  for_each = local.hosts
  input = {
    token = "${upper(terraform_data.host[each.key].output.token)}-r${each.key == "h0" ? var.revision : 1}"
    ttl   = 300
  }
}
"""
    listed = "[for r in concat(values(terraform_data.host), values(terraform_data.record)) : r.output.token]"
    files = {
        "hosts.json": json.dumps({f"h{i}": {"number": i, "zone": f"zone-{i % 3}"} for i in range(size)}),
        "resources.tf": resources,
        "main.tf": interface(listed),
    }
    return Workload(files, tokens, 'terraform_data.record["h0"]')


def modules(size: int) -> Workload:
    count = size // 10
    service = """variable "number" {
  type = number
}

variable "revision" {
  type = number
}

locals {
  name    = format("svc-%05d", var.number)
  network = cidrsubnet("10.0.0.0/8", 14, var.number % 16384)
  subnets = [for i in range(10) : cidrsubnet(local.network, 4, i)]
  tags    = merge({ env = "production" }, { for k in ["name", "owner"] : k => "${k}:${local.name}" })
}
"""
    for part in range(10):
        prefix = f"terraform_data.part_{(part - 1) // 2}.output.token" if part else "local.name"
        service += f"""
resource "terraform_data" "part_{part}" {{
  input = {{
    token  = join("/", [{prefix}, {"var.revision" if part == 9 else part}])
    subnet = local.subnets[{part}]
    tags   = merge(local.tags, {{ part = "{part}" }})
    policy = jsonencode({{ allow = slice(local.subnets, 0, 2), owner = lookup(local.tags, "owner", "") }})
  }}
}}
"""
    parts = ", ".join(f"terraform_data.part_{part}.output.token" for part in range(10))
    service += f'\noutput "tokens" {{\n  value = [{parts}]\n}}\n'
    call = f"""module "service" {{
  source   = "./service"
  count    = {count}
  number   = count.index
  revision = count.index == 0 ? var.revision : 1
}}
"""
    tokens: dict[str, str] = {}
    for number in range(count):
        stem = f"module.service[{number}].terraform_data.part_"
        for part in range(10):
            prefix = tokens[f"{stem}{(part - 1) // 2}"] if part else f"svc-{number:05}"
            tokens[f"{stem}{part}"] = f"{prefix}/{1 if part == 9 else part}"
    files = {
        "service/main.tf": service,
        "services.tf": call,
        "main.tf": interface("flatten(module.service[*].tokens)"),
    }
    return Workload(files, tokens, "module.service[0].terraform_data.part_9")


def layers(size: int) -> Workload:
    rng = random.Random(1)
    width = math.isqrt(size)
    blocks: list[str] = []
    tokens: dict[str, str] = {}
    for i in range(size):
        layer_start = i - i % width
        # One parent in the layer above keeps the graph deep; a second comes from any earlier layer.
        picks = [rng.randrange(layer_start - width, layer_start), rng.randrange(layer_start)] if layer_start else []
        parents = [f"terraform_data.node_{pick}" for pick in picks]
        template = str(i) + "".join(f"${{{parent}.output.token}}" for parent in parents)
        revision = "${var.revision}" if i == size - 1 else "1"
        tokens[f"terraform_data.node_{i}"] = sha256(str(i) + "".join(tokens[p] for p in parents))[:12] + "-r1"
        blocks.append(f"""resource "terraform_data" "node_{i}" {{
  input = {{ token = "${{substr(sha256("{template}"), 0, 12)}}-r{revision}" }}
}}
""")
    return spread(blocks, tokens)


SHAPES: dict[str, Callable[[int], Workload]] = {f.__name__: f for f in (flat, fanout, modules, layers)}
