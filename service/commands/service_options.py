"""The options that say where the log and the store are. Their variables are read with the configuration."""

from pathlib import Path
from typing import Annotated, Any

import typer


def _setting(name: str, description: str, metavar: str) -> Any:
    variable = f"CROWDTALLY_{name.upper().replace('-', '_')}"
    return typer.Option(f"--{name}", help=f"{description} [env var: {variable}]", metavar=metavar, show_default=False)


ConfigFile = Annotated[
    Path | None, typer.Option("--config", envvar="CROWDTALLY_CONFIG", metavar="FILE", help="Settings, as TOML.")
]
Host = Annotated[str | None, _setting("host", "Address to listen on; 127.0.0.1 by default.", "ADDRESS")]
Port = Annotated[int | None, _setting("port", "Port of the API; 8000 by default, and 0 for any free one.", "N")]
MetricsPort = Annotated[int | None, _setting("metrics-port", "Serve /metrics, /healthz and /readyz here.", "N")]
Data = Annotated[Path | None, _setting("data", "Folder of the embedded log and store; crowdtally-data.", "DIR")]
Kafka = Annotated[str | None, _setting("kafka", "Kafka's bootstrap servers.", "HOST:PORT")]
Redis = Annotated[str | None, _setting("redis", "Redis's address: redis://HOST:PORT or rediss://.", "URL")]
Prefix = Annotated[str | None, _setting("prefix", "Of topics and Redis keys; crowdtally by default.", "NAME")]
BatchSize = Annotated[int | None, _setting("batch-size", "Most records in one commit; 20,000 by default.", "N")]
Matcher = Annotated[str | None, _setting("matcher", "The platform's own matcher.", "MODULE:NAME")]
