apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "moodvane.name" . }}
  labels: {{- include "moodvane.labels" . | nindent 4 }}
data:
  moodvane.toml: |
    {{- include "moodvane.toml" . | trim | nindent 4 }}
