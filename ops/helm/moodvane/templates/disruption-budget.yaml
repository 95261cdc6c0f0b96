{{- if .Values.disruptionBudget.enabled }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "moodvane.name" . }}
  labels: {{- include "moodvane.labels" . | nindent 4 }}
spec:
  maxUnavailable: {{ .Values.disruptionBudget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow # an outage of Kafka must not block a node's drain
  selector:
    matchLabels: {{- include "moodvane.selector" . | nindent 6 }}
{{- end }}
