"""An event loop with a simulated clock and no threads, so that a seed decides the order of everything."""

import asyncio
import selectors


class _Skipping(selectors.SelectSelector):
    """Where a real selector would sleep, this one moves the clock."""

    now = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "every task is waiting for another"
        self.now += timeout
        return []


class SimulatedLoop(asyncio.SelectorEventLoop):
    def __init__(self, rng):
        self._skipping, self._rng = _Skipping(), rng
        super().__init__(self._skipping)

    def time(self):
        return self._skipping.now

    def run_in_executor(self, executor, function, *arguments):
        """A thread's work happens at a random moment soon, so a commit and the next batch come in either order."""
        future = self.create_future()

        def run():
            if not future.cancelled():
                try:
                    future.set_result(function(*arguments))
                except BaseException as error:
                    future.set_exception(error)

        self.call_later(self._rng.random() / 50, run)
        return future
