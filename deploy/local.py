"""`make up` and `make down`: Kafka and Redis on their usual local ports, with their data under build/local/."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from deploy.fetch import FETCHED, MissingComponentError
from deploy.servers import Kafka, Redis

FOLDER = FETCHED.parent / "local"
KAFKA_PORT, REDIS_PORT = 19092, 16379


def running(folder: Path) -> int | None:
    """Return the id of the process that was started in this folder, unless it has ended or is now another's."""
    if not (folder / "pid").exists():
        return None
    pid = (folder / "pid").read_text()
    command = subprocess.run(
        ["ps", "-ww", "-o", "args=", "-p", pid], capture_output=True, text=True, check=False
    ).stdout
    return int(pid) if str(folder.resolve()) in command else None


def up() -> None:
    redis, kafka = Redis(FOLDER / "redis", REDIS_PORT), Kafka(FOLDER / "kafka", KAFKA_PORT)
    for server in (redis, kafka):
        if running(server.folder) is None and (process := server.start(detached=True).process):
            (server.folder / "pid").write_text(str(process.pid))
        print(f"{server.name} answers on 127.0.0.1:{server.port}")
    print(f"Next: .venv/bin/crowdtally serve --kafka {kafka.address} --redis {redis.url}")


def down() -> None:
    for folder in (FOLDER / "kafka", FOLDER / "redis"):
        if (pid := running(folder)) is not None:
            os.kill(pid, signal.SIGTERM)
            while running(folder) is not None:
                time.sleep(0.1)
            print(f"Stopped {folder.name}; its data stays in {os.path.relpath(folder)}")


if __name__ == "__main__":
    try:
        {"up": up, "down": down}[sys.argv[1]]()
    except (MissingComponentError, RuntimeError) as error:
        sys.exit(str(error))
