apiVersion: 1
providers:
  - name: Moodvane
    type: file
    options: {path: /etc/grafana/dashboards}
