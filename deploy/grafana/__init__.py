"""The source of the Grafana dashboards. `python -m deploy.grafana` writes their JSON."""
