"""A crowdtally process on loopback, for the tests and the benchmarks."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import httpx

from deploy.servers import HOST, free_port

COMMAND = (str(Path(sys.executable).with_name("crowdtally")),)
_START_SECONDS = 120


class Service:
    """`crowdtally ROLE`, with its settings given as variables. `http` reaches its API, or its metrics port."""

    def __init__(self, role: str = "serve", *, command: Sequence[str] = COMMAND, **settings: object) -> None:
        port = free_port()
        self.settings = {"metrics_port" if role in ("worker", "rematch") else "port": port, **settings}
        self.url = f"http://{HOST}:{port}"
        self.http = httpx.Client(base_url=self.url, timeout=120, trust_env=False)
        self._command = [*command, role]
        self._output = tempfile.NamedTemporaryFile("ab", prefix="crowdtally-", suffix=".log")  # noqa: SIM115
        self.process: subprocess.Popen[bytes]

    @property
    def output(self) -> str:
        return Path(self._output.name).read_text(errors="replace")

    def launch(self) -> Self:
        variables = {f"CROWDTALLY_{name.upper()}": str(value) for name, value in self.settings.items()}
        self.process = subprocess.Popen(
            self._command,
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=self._output,
        )
        return self

    def start(self) -> Self:
        """Return once it is ready. It can be started again after it has stopped."""
        self.launch()
        deadline = time.monotonic() + _START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if self.http.get("/readyz").is_success:
                    return self
            time.sleep(0.05)
        self.kill()
        raise RuntimeError(f"{self._command[-1]} did not become ready:\n{self.output}")

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        self.process.send_signal(how)
        return self.process.wait()

    def kill(self) -> None:
        self.stop(signal.SIGKILL)

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, kind: object, *_: object) -> None:
        self.kill()
        if kind is not None:
            print(self.output[-5000:], file=sys.stderr)
        self.http.close()
        self._output.close()
