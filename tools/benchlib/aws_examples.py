"""The examples of terraform-aws-modules' vpc and eks modules, from git clones, changed only where moto needs it."""

import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .process_tree import Failure

# The eks module asks for this release of kms.
TAGS = {"vpc": "v6.6.0", "eks": "v21.19.0", "kms": "v4.0.0"}
OVERRIDE_FILE = "moto_override.tf"


@dataclass(frozen=True)
class Example:
    modules: tuple[str, ...]
    root: str
    providers: tuple[str, ...]
    adapt: Callable[[Path], None]
    changes: str
    moto_settings: dict[str, str]

    def write(self, clones: Path, top: Path) -> None:
        for module in self.modules:
            export(clones, module, top / module)
        self.adapt(top)


def export(clones: Path, module: str, target: Path) -> None:
    clone = clones / f"terraform-aws-modules+terraform-aws-{module}" / "repo"
    archive = subprocess.run(["git", "-C", clone, "archive", TAGS[module]], capture_output=True, check=False)
    if archive.returncode:
        raise Failure(f"{clone} must be a git clone that has the tag {TAGS[module]}")
    target.mkdir(parents=True)
    subprocess.run(["tar", "-x", "-C", target], input=archive.stdout, check=True)


def replace(file: Path, pattern: str, replacement: str) -> None:
    text, count = re.subn(pattern, replacement, file.read_text(), flags=re.MULTILINE | re.DOTALL)
    if not count:
        raise Failure(f"{file} has nothing that matches {pattern}")
    file.write_text(text)


def ignore_changes(module: Path, **arguments_by_type: str) -> None:
    """For arguments that moto does not store. Each resource is named `this`."""
    blocks = (
        f'resource "{type_name}" "this" {{\n  lifecycle {{\n    ignore_changes = [{arguments}]\n  }}\n}}\n'
        for type_name, arguments in arguments_by_type.items()
    )
    (module / OVERRIDE_FILE).write_text("\n".join(blocks))


def adapt_vpc(top: Path) -> None:
    ignore_changes(top / "vpc", aws_customer_gateway="device_name, bgp_asn_extended", aws_vpc_dhcp_options="tags, tags_all")
    ignore_changes(top / "vpc/modules/vpc-endpoints", aws_vpc_endpoint="dns_options, subnet_configuration")


def adapt_eks(top: Path) -> None:
    root = top / "eks/examples/eks-managed-node-group"
    clusters = [root / "eks-al2023.tf", root / "eks-bottlerocket.tf"]
    for file in (*clusters, root / "main.tf", top / "eks/main.tf"):
        way_up = "../" * len(file.parent.relative_to(top).parts)
        replace(file, r'source += "terraform-aws-modules/(\w+)/aws"\n *version = [^\n]*', rf'source = "{way_up}\1"')

    settings = """  create_primary_security_group_tags = false
  include_oidc_root_ca_thumbprint = false
  service_ipv4_cidr = "172.20.0.0/16"
  dataplane_wait_duration = "0s"
"""
    for file in clusters:
        replace(file, r"^  addons = \{.*?^  \}\n", settings)
        replace(file, r"^    example = \{\n", r"\g<0>      use_latest_ami_release_version = false\n")
    # moto gives every cluster the same OIDC issuer.
    replace(clusters[1], r"^  vpc_id ", r"  enable_irsa = false\n\g<0>")

    user_data = top / "eks/modules/_user_data"
    replace(user_data / "versions.tf", r"^    cloudinit = \{.*?\}\n", "")
    replace(user_data / "main.tf", r'^data "cloudinit_config".*?^\}\n', "")
    replace(user_data / "main.tf", r"data\.cloudinit_config\.\w+\[0\]\.rendered, ", "")

    ignore_changes(top / "eks", aws_eks_cluster="access_config, bootstrap_self_managed_addons")
    ignore_changes(
        top / "eks/modules/eks-managed-node-group",
        aws_eks_node_group="scaling_config[0].desired_size, remote_access, update_config",
        aws_launch_template="tag_specifications",
    )


EXAMPLES = {
    "vpc": Example(
        modules=("vpc",),
        root="vpc/examples/complete",
        providers=("aws",),
        adapt=adapt_vpc,
        changes="Five arguments that moto does not store are in `ignore_changes`.",
        moto_settings={},
    ),
    "eks": Example(
        modules=("eks", "kms", "vpc"),
        root="eks/examples/eks-managed-node-group",
        providers=("aws", "null", "time", "tls"),
        adapt=adapt_eks,
        changes="Four arguments that moto does not store are in `ignore_changes`. Switched off: add-ons, the AMI lookup, the tags of\n"
        "the primary security group, the OIDC thumbprint, the second cluster's OIDC provider, and `cloudinit_config`.",
        moto_settings={"MOTO_IAM_LOAD_MANAGED_POLICIES": "true"},
    ),
}
