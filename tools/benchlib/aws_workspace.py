"""One engine's copy of a root module that uses the AWS provider."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .process_tree import Usage, Variables, measure

QUIET = ("-no-color", "-input=false")
SAVED_PLAN = "saved.plan"


@dataclass(frozen=True)
class Workspace:
    program: str
    folder: Path
    variables: Variables

    @property
    def name(self) -> str:
        return Path(self.program).name

    def run(self, *arguments: str) -> Usage:
        return measure([self.program, *arguments], self.folder, self.variables)

    def init(self) -> Usage:
        return self.run("init", *QUIET)

    def empty_plan(self, *flags: str) -> Usage:
        """It fails if the plan has a change."""
        return self.run("plan", *QUIET, "-detailed-exitcode", *flags)

    def save_plan(self, *flags: str) -> Usage:
        return self.run("plan", *QUIET, f"-out={SAVED_PLAN}", *flags)

    def saved_changes(self) -> dict[str, Any]:
        """The actions and the planned values of each object that the saved plan changes."""
        changes = json.loads(self.run("show", "-json", SAVED_PLAN).output).get("resource_changes", [])
        return {
            it["address"]: (it["change"]["actions"], it["change"]["after"])
            for it in changes
            if it["change"]["actions"] != ["no-op"]
        }

    def state(self) -> str:
        return self.run("state", "pull").output

    def init_peer(self, state: str) -> None:
        """Initializes OpenTofu or Terraform, and gives it a state with the providers of its own registry."""
        self.init()
        if registry := re.search(r'provider "([^/]+)/', (self.folder / ".terraform.lock.hcl").read_text()):
            state = re.sub(r'(?<=provider\[\\")[^/]+(?=/hashicorp/)', registry[1], state)
        (self.folder / "terraform.tfstate").write_text(state)


def print_heading(title: str) -> None:
    print(f"{title}\n{'':34}{'wall s':>8}{'own CPU':>9}{'providers':>11}{'moto':>8}")


def print_row(label: str, usage: Usage, moto_cpu: float) -> None:
    print(f"{label:34}{usage.wall:8.2f}{usage.own_cpu:9.2f}{usage.children_cpu:11.2f}{moto_cpu:8.2f}", flush=True)
