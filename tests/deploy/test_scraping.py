"""A real Prometheus, with the committed configuration, scrapes the demo."""

import base64
import json
import math
import re
import threading
import time
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
import yaml

from deploy.servers import HOST, Server, free_port
from deploy.service import COMMAND, Service
from tests.conftest import program
from tests.deploy.files import DEPLOY, alert_rules, dashboards, ensure_metrics_token, promtool, read_yaml, run
from tests.service.projects import eventually


class Prometheus(Server):
    name, probe = "Prometheus", b"GET /-/ready HTTP/1.0\r\n\r\n"

    def command(self):
        return [
            program("prometheus", "prometheus"),
            f"--config.file={self.folder / 'prometheus.yaml'}",
            f"--storage.tsdb.path={self.folder / 'data'}",
            f"--web.listen-address={HOST}:{self.port}",
        ]

    def ask(self, path, **query):
        answer = httpx.get(f"http://{HOST}:{self.port}/api/v1/{path}", params=query, trust_env=False, timeout=60)
        assert answer.is_success, (query, answer.text)
        return answer.json()["data"]

    def has_data(self, query):
        return any(math.isfinite(float(series["value"][1])) for series in self.ask("query", query=query)["result"])


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def receiving_webhook():
    with ThreadingHTTPServer((HOST, 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        secret = "whsec_" + base64.b64encode(bytes(24)).decode()
        yield {"name": "tests", "url": f"http://{HOST}:{server.server_port}/", "secret": secret}
        server.shutdown()


def write_local_config(folder, api_port, worker_port):
    """The committed jobs, at loopback addresses and every second. One process stands for all three roles."""
    config = read_yaml("prometheus/prometheus.yaml")
    config["global"] = dict.fromkeys(config["global"], "1s")
    config["rule_files"] = [str(DEPLOY / "prometheus" / name) for name in config["rule_files"]]
    for job in config["scrape_configs"]:
        is_api = job.pop("dns_sd_configs")[0]["names"] == ["api"]
        job["static_configs"] = [{"targets": [f"{HOST}:{api_port if is_api else worker_port}"]}]
        if "authorization" in job:
            job["authorization"]["credentials_file"] = str(folder / "token")
    (folder / "prometheus.yaml").write_text(yaml.safe_dump(config))


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    program("prometheus", "prometheus")
    folder = tmp_path_factory.mktemp("prometheus")
    data, metrics_port = folder / "crowdtally", free_port()
    ensure_metrics_token(folder / "token", {"data": data})
    admin = run(*COMMAND, "token", "create", "--data", data, "--role", "admin", "--project", "*").strip()
    with ExitStack() as stack:
        webhooks = json.dumps([stack.enter_context(receiving_webhook())])
        demo = Service("demo", data=data, token=admin, metrics_port=metrics_port, webhooks=webhooks)
        write_local_config(folder, demo.settings["port"], metrics_port)
        server = stack.enter_context(Prometheus(folder))
        stack.enter_context(demo)
        eventually(lambda: server.has_data("count(up == 1) == 3"))
        yield server


def without_data(prometheus, queries):
    """The queries that still return no number once the demo has had ample time."""
    deadline = time.monotonic() + 120
    while (queries := [query for query in queries if not prometheus.has_data(query)]) and time.monotonic() < deadline:
        time.sleep(0.5)
    return queries


def selectors(query):
    """Each is tried alone too, since `or` can hide an empty one. The demo causes no server errors."""
    return re.findall(r"\b(?:crowdtally|process)_\w+(?:\{.*?\})?", query.replace('{status=~"5.."}', ""))


@pytest.mark.parametrize("name", ["operations.json", "consensus.json", "identification.json"])
def test_every_query_of_a_dashboard_returns_data(prometheus, name):
    board = dashboards()[name]
    queries = [target["expr"] for panel in board["panels"] for target in panel["targets"]]
    queries = [query.replace("$__rate_interval", "1m").replace("$project", ".*") for query in queries]
    assert len(queries) > 10
    assert without_data(prometheus, queries + [part for query in queries for part in selectors(query)]) == []
    for variable in board["templating"]["list"]:
        if variable["type"] == "query":
            metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", variable["query"]).groups()
            assert prometheus.ask(f"label/{label}/values", **{"match[]": metric})


def test_every_rule_has_data_to_compare_with_its_threshold(prometheus):
    measured = [re.sub(r" (>|==) [\d.]+|absent", "", rule["expr"]).replace("unless", "and") for rule in alert_rules()]
    assert without_data(prometheus, measured + [part for query in measured for part in selectors(query)]) == []


def test_the_rules_load_and_find_a_healthy_service(prometheus):
    def rules():
        return [rule for group in prometheus.ask("rules")["groups"] for rule in group["rules"]]

    def troubled():
        return [rule for rule in rules() if rule["health"] != "ok" or (rule["alerts"] and is_critical(rule))]

    def is_critical(rule):
        return rule["labels"]["severity"] == "critical"

    assert [rule["name"] for rule in rules()] == [rule["alert"] for rule in alert_rules()]
    eventually(lambda: not troubled())


def test_promtool_passes_all_the_metrics_of_a_busy_service(prometheus):
    token = (prometheus.folder / "token").read_text().strip()
    targets = prometheus.ask("targets")["activeTargets"]
    assert len(targets) == 3
    for target in targets:
        answer = httpx.get(target["scrapeUrl"], headers={"Authorization": f"Bearer {token}"}, trust_env=False)
        assert "crowdtally_events_applied_total{" in answer.text
        promtool("check", "metrics", input=answer.text)


def test_promtool_accepts_the_committed_configuration():
    promtool("check", "config", "--syntax-only", DEPLOY / "prometheus/prometheus.yaml")
