global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rules.yaml

# A service's name resolves to each of its containers, so `docker compose up --scale` needs no change here.
scrape_configs:
  - job_name: crowdtally-api
    authorization:
      credentials_file: /var/lib/crowdtally-metrics/token
    dns_sd_configs:
      - { names: [api], type: A, port: 8000 }
  - job_name: crowdtally-worker
    dns_sd_configs:
      - { names: [worker], type: A, port: 8001 }
  - job_name: crowdtally-rematch
    dns_sd_configs:
      - { names: [rematch], type: A, port: 8001 }
