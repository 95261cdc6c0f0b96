{{- if .Values.serviceMonitor.enabled }}
{{- $labels := merge (include "moodvane.labels" . | fromYaml) .Values.serviceMonitor.labels }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "moodvane.name" . }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  jobLabel: app.kubernetes.io/name # the rules expect the job `moodvane`
  selector:
    matchLabels: {{- include "moodvane.selector" . | nindent 6 }}
  endpoints:
    {{- range include "moodvane.ports" . | splitList " " }}
    - {port: {{ . }}, interval: {{ $.Values.serviceMonitor.interval }}}
    {{- end }}
{{- if .Values.serviceMonitor.rules }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "moodvane.name" . }}
  labels: {{- toYaml $labels | nindent 4 }}
spec: {{- .Files.Get "files/rules.yml" | nindent 2 }}
{{- end }}
{{- end }}
{{- if .Values.dashboards.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "moodvane.name" . }}-dashboards
  labels: {{- merge (include "moodvane.labels" . | fromYaml) .Values.dashboards.labels | toYaml | nindent 4 }}
data:
  {{- range $path, $_ := .Files.Glob "files/dashboards/*.json" }}
  moodvane-{{ base $path }}: {{ $.Files.Get $path | toJson }}
  {{- end }}
{{- end }}
