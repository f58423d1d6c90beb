"""Compile the model's kernels into numba's cache, so that a container's first vote does not wait for them."""

from crowdtally.model.engine import Engine


def warm() -> None:
    engine = Engine()
    votes = [(f"item{number // 3}", f"annotator{number % 500}", f"label{number // 3 % 5}") for number in range(3000)]
    engine.add_votes(*map(list, zip(*votes, strict=True)))
    engine.start_refit()
    while engine.sweep:
        engine.continue_sweep()
    records = engine.changes().records
    Engine.restore((key, record) for key, record in records.items() if record is not None).changes()


if __name__ == "__main__":
    warm()
