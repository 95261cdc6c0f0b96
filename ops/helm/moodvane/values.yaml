# No image is published: build ops/Dockerfile, and push it where the cluster can pull it.
image:
  repository: moodvane
  tag: "" # the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One worker in each pod. More than `partitions` do not help.
replicas: 2

# The lines of moodvane.toml (docs/settings.md). A change replaces the pods, one by one.
settings:
  brokers: kafka:9092
  prefix: moodvane
  partitions: 4

# Settings that name a file, each with the key of an existing Secret that is mounted as that file:
#   sasl-password-file: {name: kafka-user, key: password}
#   tls-ca: {name: kafka-ca, key: ca.crt}
secretFiles: {}

# More variables, such as MOODVANE_ALERT_WEBHOOK from a secretKeyRef; and more volumes, as for a model of your own.
env: []
volumes: []
volumeMounts: []

# For `general`. With `aspects: true`, add the memory of an aspect worker (docs/operating.md#sizing).
resources:
  requests: {cpu: 250m, memory: 500Mi}
  limits: {memory: 2Gi}

terminationGracePeriodSeconds: 30 # a worker takes up to 10 s for its last commit
disruptionBudget: {enabled: true, maxUnavailable: 1}

# These need the Prometheus Operator, and Grafana's sidecar that loads dashboards from ConfigMaps.
serviceMonitor:
  enabled: false # with it come the rules
  interval: 15s
  labels: {} # by which your Prometheus selects ServiceMonitors and PrometheusRules
  rules: true # they cover every release that one Prometheus scrapes, so install them once
dashboards:
  enabled: false
  labels: {grafana_dashboard: "1"}

# Scaling on lag needs KEDA, and a Prometheus that scrapes the workers through the ServiceMonitor.
autoscaling:
  enabled: false
  prometheusUrl: http://prometheus-operated:9090
  minReplicas: 1 # never 0: the workers measure the lag
  maxReplicas: 0 # 0 stands for `settings.partitions`
  lagPerWorker: 3000 # comments; about half a minute of `general`. Use 1000000 with `fast`

serviceAccountName: "" # an existing one, as for MSK's IAM
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
