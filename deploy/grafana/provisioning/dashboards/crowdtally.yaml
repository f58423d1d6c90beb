apiVersion: 1
providers:
  - name: crowdtally
    type: file
    options:
      path: /etc/grafana/dashboards
