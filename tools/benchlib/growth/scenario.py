"""What a growth shape is: files, and the commands to run on them with the answers to expect."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from ..meter import QUIET, Wrong, expect
from ..shapes import sha256

Check = Callable[[str], None]  # raises Wrong unless a command printed the right answer


@dataclass(frozen=True)
class Step:
    name: str
    args: tuple[str, ...]
    check: Check
    edits: Mapping[str, str] = field(default_factory=dict)  # files to write first
    status: int = 0
    # Terraform's format can make the output itself quadratic. Then the cost may follow its bytes.
    may_follow_output: bool = False


@dataclass(frozen=True)
class Scenario:
    files: Mapping[str, str]
    steps: list[Step]


@dataclass(frozen=True)
class Shape:
    name: str
    summary: str
    size: int
    build: Callable[[int], Scenario]


class Shapes(list[Shape]):
    def of_size(self, size: int) -> Callable[[Callable[[int], Scenario]], None]:
        """Adds a function as a shape. Its docstring is the summary, and `size` is the smaller N."""
        return lambda build: self.append(Shape(build.__name__.replace("_", "-"), build.__doc__ or "", size, build))


def prints(*phrases: str) -> Check:
    def check(text: str) -> None:
        for phrase in phrases:
            if phrase not in text:
                raise Wrong(f"`{phrase}` is missing from output that ends {text[-200:]!r}")

    return check


def repeats(phrase: str, times: int) -> Check:
    return lambda text: expect(f"occurrences of `{phrase}`", text.count(phrase), times)


def digest_line(tokens: Iterable[str]) -> str:
    """What `apply` prints for the output that hcl.digest declares."""
    return f'digest = "{sha256(",".join(sorted(tokens)))}"'


def plan(*flags: str, name: str = "plan", add: int = 0, change: int = 0, destroy: int = 0) -> Step:
    return Step(name, ("plan", *QUIET, *flags), prints(f" {add} to add, {change} to change, {destroy} to destroy"))


def apply(tokens: Iterable[str], name: str = "apply", add: int = 0, change: int = 0, destroy: int = 0) -> Step:
    counts = f" {add} added, {change} changed, {destroy} destroyed"
    return Step(name, ("apply", *QUIET, "-auto-approve"), prints(counts, digest_line(tokens)))


def replan() -> Step:
    return Step("replan", ("plan", *QUIET, "-detailed-exitcode"), prints("No changes."))


def pull(objects: int) -> Step:
    def check(text: str) -> None:
        expect("objects pulled", sum(len(block["instances"]) for block in json.loads(text)["resources"]), objects)

    return Step("pull", ("state", "pull"), check, may_follow_output=True)


def destroy(objects: int) -> Step:
    return Step("destroy", ("destroy", *QUIET, "-auto-approve"), prints(f"Resources: {objects} destroyed"))


def lifecycle(
    files: Mapping[str, str], objects: int, tokens: Iterable[str], *, then: Iterable[Step] = (), pulls: bool = True
) -> Scenario:
    """Creates `objects` objects and destroys them, with the steps of `then` in between.

    A shape whose pulled state would be gigabytes at its size sets `pulls` to false.
    """
    first = [plan(add=objects), apply(tokens, add=objects), replan()]
    return Scenario(files, [*first, *([pull(objects)] if pulls else []), *then, destroy(objects)])
