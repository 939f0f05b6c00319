"""The alerts and the dashboard agree with Prometheus, the code and the manual."""

import json
import re
import subprocess

import pytest
import yaml
from prometheus_client import REGISTRY

from cardhall_runtime.telemetry.troubles import Kind
from cardhall_tooling.services import SERVICE_NAMES
from tests.deploy.manifests import COMPONENT, ROOT, Manifests, labels_of
from tests.support.metrics import declared_metrics
from tests.support.tools import require_tool

pytestmark = pytest.mark.kubernetes

FOLDER = ROOT / "deploy/monitoring"
(GROUP,) = yaml.safe_load((FOLDER / "alerts.yml").read_text())["groups"]
ALERTS = {rule["alert"]: rule for rule in GROUP["rules"] if "alert" in rule}
RECORDED = {rule["record"]: rule["expr"] for rule in GROUP["rules"] if "record" in rule}
PANELS = json.loads((FOLDER / "dashboard.json").read_text())["panels"]
PANEL_QUERIES = [target["expr"] for panel in PANELS for target in panel.get("targets", [])]


def promtool(*arguments):
    command = [require_tool("promtool"), *arguments]
    done = subprocess.run(command, cwd=FOLDER, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def metrics_in(query):
    """Whatever is not a function, a keyword, a label or a duration."""
    bare = re.sub(r'\{.*?\}|\[.*?\]|".*?"|\bby \(.*?\)|\w+\(|\b(and|or|unless)\b', " ", query)
    return set(re.findall(r"\b[a-z][\w:]+", bare)) - {"sum", "max"}


def test_promtool_accepts_the_rules_and_the_scrape_job():
    assert f"{len(GROUP['rules'])} rules found" in promtool("check", "rules", "alerts.yml")
    assert "SUCCESS" in promtool("check", "config", "prometheus.yml")


def test_each_alert_is_shown_to_stay_quiet_and_to_fire():
    tests = yaml.safe_load((FOLDER / "alerts.test.yml").read_text())["tests"]
    checks = [check for test in tests for check in test["alert_rule_test"]]

    assert "SUCCESS" in promtool("test", "rules", "alerts.test.yml")
    assert {(check["alertname"], "exp_alerts" in check) for check in checks} == {
        (name, fires) for name in ALERTS for fires in (False, True)
    }


def test_each_alert_has_its_entry_in_the_manual_with_its_severity():
    page = (ROOT / "docs/alerts.md").read_text()
    entries = re.findall(r"^## (\w+)\n\n\*\*(\w+)\.\*\*", page, re.MULTILINE)

    assert sorted(entries) == sorted(
        (name, rule["labels"]["severity"].title()) for name, rule in ALERTS.items()
    )


def test_prometheus_can_parse_each_of_the_dashboards_queries(tmp_path):
    rules = [
        {"record": f"panel_{number}", "expr": query.replace("$__rate_interval", "1m")}
        for number, query in enumerate(PANEL_QUERIES)
    ]
    (tmp_path / "rules.yml").write_text(json.dumps({"groups": [{"name": "all", "rules": rules}]}))

    assert f"{len(rules)} rules found" in promtool("check", "rules", tmp_path / "rules.yml")


def test_every_query_names_only_metrics_that_the_services_serve():
    assert declared_metrics()
    families = REGISTRY.collect()
    served = {"up", *RECORDED}
    for family in families:
        served |= {sample.name for sample in family.samples} or {family.name}

    for query in (*PANEL_QUERIES, *(rule["expr"] for rule in ALERTS.values())):
        assert set() < metrics_in(query) <= served, query


def test_the_logs_alert_knows_productions_limit():
    config = Manifests("production").generated("cardhall-nats-config")["nats.conf"]
    limit_gib = re.search(r"max_file_store: (\d+)GB", config)[1]

    assert RECORDED["cardhall:log_limit_bytes"] == f"vector({limit_gib} * 1024 ^ 3)"


def test_the_scrape_job_finds_each_service_once_and_labels_it_as_the_alerts_expect():
    (job,) = yaml.safe_load((FOLDER / "prometheus.yml").read_text())["scrape_configs"]
    (keep,) = [step for step in job["relabel_configs"] if step.get("action") == "keep"]
    (naming,) = [step for step in job["relabel_configs"] if step.get("target_label") == "service"]
    production, found = Manifests("production"), []
    for workload in production.workloads.values():
        labels = labels_of(workload)
        for port in production.container(labels[COMPONENT]).get("ports", ()):
            told = {f"label_{re.sub('[./]', '_', name)}": value for name, value in labels.items()}
            told["container_port_name"] = port["name"]
            told = {f"__meta_kubernetes_pod_{name}": value for name, value in told.items()}
            kept_by = ";".join(told.get(name, "") for name in keep["source_labels"])
            if re.fullmatch(keep["regex"], kept_by):
                found += [told[name] for name in naming["source_labels"]]

    assert job["kubernetes_sd_configs"][0]["namespaces"]["names"] == [production.namespace]
    assert sorted(found) == sorted(SERVICE_NAMES)


def test_each_kind_of_trouble_has_an_alert():
    watched = re.findall(r'kind="(\w+)"', " ".join(rule["expr"] for rule in ALERTS.values()))

    assert sorted(watched) == sorted(Kind)
