"""The timed steps of an engine shape, and the checks of their answers."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from .meter import QUIET, Cost, Workspace, expect
from .shapes import Workload, sha256


def resources_of(module: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield from module.get("resources", [])
    for child in module.get("child_modules", []):
        yield from resources_of(child)


class Trial(Workspace):
    """One engine's pass over one workload. Each step returns the cost of its timed commands."""

    def __init__(self, program: str, workload: Workload, home: Path, timeout: float) -> None:
        super().__init__(program, workload.files, home, timeout)
        self.workload = workload
        self.stored_digest: str | None = None
        self.set_revision(1)

    def set_revision(self, revision: int) -> None:
        (self.folder / "terraform.tfvars").write_text(f"revision = {revision}\n")

    def checked_plan(self, **wanted: int) -> Cost:
        cost, _ = self.run("plan", *QUIET, "-out=saved.plan")
        changes = self.query("show", "-json", "saved.plan").get("resource_changes", [])
        actions = Counter("+".join(change["change"]["actions"]) for change in changes)
        del actions["no-op"]
        expect("planned actions", dict(actions), wanted)
        return cost

    def checked_apply(self, revision: int) -> Cost:
        cost, _ = self.run("apply", *QUIET, "saved.plan")
        expect("output digest", self.query("output", "-json")["digest"]["value"], self.workload.digest(revision))
        return cost

    def plan(self) -> Cost:
        self.run("init", *QUIET)
        return self.checked_plan(create=len(self.workload.tokens))

    def apply(self) -> Cost:
        cost = self.checked_apply(1)
        root = self.query("show", "-json")["values"]["root_module"]
        values = {r["address"]: r["values"] for r in resources_of(root)}
        stored = {address: value["output"] for address, value in values.items()}
        expect("stored tokens match", {a: v["token"] for a, v in stored.items()} == self.workload.tokens, True)
        expect("stored inputs match outputs", {a: v["input"] for a, v in values.items()} == stored, True)
        self.stored_digest = sha256(json.dumps(stored, sort_keys=True))
        return cost

    def replan(self) -> Cost:
        return self.checked_plan()

    def change(self) -> Cost:
        self.set_revision(2)
        return self.checked_plan(update=1) + self.checked_apply(2)

    def state_list(self) -> Cost:
        cost, text = self.run("state", "list")
        expect("listed addresses", sorted(text.split()), sorted(self.workload.tokens))
        return cost

    def state_show(self) -> Cost:
        cost, text = self.run("state", "show", "-no-color", self.workload.changed)
        expect("new token shown", self.workload.token(self.workload.changed, 2) in text, True)
        return cost

    def destroy(self) -> Cost:
        cost, _ = self.run("destroy", *QUIET, "-auto-approve")
        expect("addresses left", self.run("state", "list")[1].split(), [])
        return cost


STEPS: dict[str, Callable[[Trial], Cost]] = {
    "plan": Trial.plan,
    "apply": Trial.apply,
    "replan": Trial.replan,
    "change": Trial.change,
    "list": Trial.state_list,
    "show": Trial.state_show,
    "destroy": Trial.destroy,
}
