"""The shapes on the real AWS provider, with moto on loopback in the place of AWS."""

import contextlib
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import aws_provider, moto_proxy, moto_server
from .aws_example_plans import ExamplePlans
from .aws_examples import EXAMPLES
from .aws_queue_plans import LATENCY, QueuePlans
from .process_tree import Failure

SHAPES = (*EXAMPLES, "queues")


def run(programs: list[str], shapes: list[str], clones: Path | None, objects: int, runs: int) -> None:
    """The first program is the engine, and the others are its peers. A wrong result is a `Failure`."""
    examples = {name: EXAMPLES[name] for name in shapes if name in EXAMPLES}
    if examples and not clones:
        raise Failure("the shapes vpc and eks need --clones")
    with contextlib.ExitStack() as stack:
        top = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
        packed_mirror = top / "packed"

        def serve(name: str, settings: dict[str, str]) -> moto_server.Moto:
            return stack.enter_context(moto_server.serving(top / name / "moto", settings))

        # Setting up is not timed and mostly waits, so all of it runs at once.
        with ThreadPoolExecutor(max_workers=8) as pool:
            providers = {provider for example in examples.values() for provider in example.providers}
            packing = [pool.submit(aws_provider.pack, provider, packed_mirror) for provider in providers]
            applying = [
                pool.submit(ExamplePlans, name, example, programs, clones, top / name, serve(name, example.moto_settings))
                for name, example in examples.items()
                if clones
            ]
            queues = None
            if "queues" in shapes:
                proxy = stack.enter_context(moto_proxy.delaying(serve("queues", {}), LATENCY))
                queues = QueuePlans(objects, programs, top / "queues", proxy)
        for packed in packing:
            packed.result()
        for applied in applying:
            applied.result().report(runs, packed_mirror)
        if queues:
            queues.report()
