"""Checks that an engine's costs grow linearly with the size of a configuration."""

CATALOGUE: dict[str, object] = {}


def run(program: str, names: list[str], scale: float, timeout: float, *, as_json: bool) -> int:
    raise SystemExit("The catalogue of growth shapes is empty.")
