"""The files under deploy/, as the tests read them."""

import json
import os
import subprocess
from pathlib import Path

import yaml

from deploy.service import COMMAND
from tests.conftest import program

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def read_yaml(path):
    return yaml.safe_load((DEPLOY / path).read_text(encoding="utf-8"))


def dashboards():
    paths = sorted(DEPLOY.glob("grafana/dashboards/*.json"))
    return {path.name: json.loads(path.read_text(encoding="utf-8")) for path in paths}


def alert_rules():
    return [rule for group in read_yaml("prometheus/rules.yaml")["groups"] for rule in group["rules"]]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def promtool(*arguments, **options):
    return run(program("promtool", "prometheus"), *arguments, **options)


def environment(settings):
    """With `crowdtally` on the path, as in the image."""
    variables = {f"CROWDTALLY_{name.upper()}": str(value) for name, value in settings.items()}
    return os.environ | variables | {"PATH": f"{Path(COMMAND[0]).parent}{os.pathsep}{os.environ['PATH']}"}


def ensure_metrics_token(file, settings):
    run("sh", DEPLOY / "metrics-token.sh", file, env=environment(settings))
    return file.read_text().strip()
