import re
from collections import Counter

from prometheus_client.metrics import MetricWrapperBase

from crowdtally.service import metrics
from deploy.grafana.boards import FOLDER, rendered
from tests.deploy.files import ROOT, alert_rules, dashboards, promtool, read_yaml


def metric_names():
    families = [value.describe()[0] for value in vars(metrics).values() if isinstance(value, MetricWrapperBase)]
    names = {family.name + ("_total" if family.type == "counter" else "") for family in families}
    return names | {
        metrics.BACKEND_UP[0],
        metrics.LAG[0],
        metrics.PROJECTS[0],
        metrics.STOPPED[0],
        metrics.WAITING[0],
        *metrics.PROJECT_GAUGES,
    }


def test_the_committed_dashboards_are_what_their_source_makes():
    committed = {path.name: path.read_text(encoding="utf-8") for path in FOLDER.iterdir()}
    assert committed == rendered(), "run `python -m deploy.grafana`"


def test_panels_fill_the_grid_without_overlapping():
    for board in dashboards().values():
        cells = Counter(
            (place["x"] + across, place["y"] + down)
            for place in (panel["gridPos"] for panel in board["panels"])
            for across in range(place["w"])
            for down in range(place["h"])
        )
        height = 1 + max(down for _, down in cells)
        assert cells == Counter((across, down) for across in range(24) for down in range(height))


def test_every_metric_is_on_a_dashboard():
    shown = "".join(rendered().values())
    assert [name for name in metric_names() if not re.search(rf"\b{name}(_bucket|_sum)?\b", shown)] == []


def test_the_manual_lists_every_metric_and_rule_and_no_others():
    page = (ROOT / "docs/monitoring.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^\| `(crowdtally_\w+)`", page, re.MULTILINE)) == metric_names()
    assert set(re.findall(r"^\| `(Crowdtally\w+)`", page, re.MULTILINE)) == {rule["alert"] for rule in alert_rules()}


def test_every_rule_fires_and_stays_quiet_as_its_unit_tests_say():
    promtool("test", "rules", ROOT / "deploy/prometheus/rules.test.yaml")
    checks = [check for test in read_yaml("prometheus/rules.test.yaml")["tests"] for check in test["alert_rule_test"]]
    for fires in (True, False):
        checked = {check["alertname"] for check in checks if ("exp_alerts" in check) == fires}
        assert checked == {rule["alert"] for rule in alert_rules()}
