global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [rules.yml]

scrape_configs:
  - job_name: moodvane # the rules and dashboards go by this name
    dns_sd_configs: # Compose gives the name an address for each worker
      - {names: [worker], type: A, port: 9464, refresh_interval: 10s}
