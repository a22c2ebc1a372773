global:
  scrape_interval: 5s
  evaluation_interval: 30s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: opinionstream
    authorization:
      credentials_file: api-key
    static_configs:
      - targets: ["opinionstream:8000"]
