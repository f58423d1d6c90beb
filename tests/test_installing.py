"""A user's installation, outside the checkout: `make test-install PYTHONS="python3.11 python3.14"`.

It installs what is committed, with the newest versions that the requirements allow.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from deploy.service import Service
from tests.service.projects import Project, eventually, vote

pytestmark = [pytest.mark.install, pytest.mark.timeout(1200)]
ROOT = Path(__file__).parents[1]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, f"git+{ROOT.as_uri()}")
    return next(folder.glob("*.whl"))


def read_only(folder):
    """Return the start of a command that cannot write to the folder. Permissions alone would not stop root."""
    if os.geteuid() != 0:
        run("chmod", "-R", "a-w", folder)
        return []
    script = 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && exec "$@"'
    return ["unshare", "--mount", "sh", "-c", script, str(folder)]


@pytest.mark.parametrize("source", ["wheel, read-only", "git"])
@pytest.mark.parametrize("python", os.environ.get("PYTHONS", sys.executable).split())
def test_aggregate_serve_and_demo_run(python, source, wheel, tmp_path, monkeypatch):
    environment = tmp_path / "environment"
    run(python, "-m", "venv", environment)
    run(environment / "bin" / "pip", "install", f"git+{ROOT.as_uri()}" if source == "git" else wheel)
    confined = [] if source == "git" else read_only(environment)
    command = [*confined, str(environment / "bin" / "crowdtally")]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    Path("votes.csv").write_text("item,annotator,label\n1,ann,oak\n1,bob,oak\n1,cy,elm\n")
    assert run(*command, "aggregate", "votes.csv").splitlines()[1].startswith("1,oak,")
    assert any(environment.rglob("*.nbi")) == (source == "git")
    assert any(Path("cache").rglob("*.nbi")) == (source != "git")

    with Service(command=command, data="data") as service:
        Project(service.http).send(vote("i1", "ann", "oak"))
        assert Project(service.http).get("/items/i1")["label"] == "oak"
        files = re.findall(r'(?:src|href)="([^"#]+)"', service.http.get("/").text + service.http.get("/docs").text)
        assert len(files) > 3
        assert [name for name in files if not service.http.get(name).is_success] == []
    with Service("demo", command=command) as demo:
        eventually(lambda: "consensus" in demo.output and "right" in demo.output)
        assert demo.stop() == 0
        assert "Traceback" not in demo.output
    run("chmod", "-R", "u+w", environment)
    shutil.rmtree(environment)
