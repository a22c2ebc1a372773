apiVersion: 1
providers:
  - name: opinionstream
    type: file
    options:
      path: /etc/grafana/dashboards
