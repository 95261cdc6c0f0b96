apiVersion: v1
kind: Service
metadata:
  name: {{ include "moodvane.name" . }}
  labels: {{- include "moodvane.labels" . | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true # a worker that is restoring has metrics too
  selector: {{- include "moodvane.selector" . | nindent 4 }}
  ports:
    {{- range $number, $name := include "moodvane.ports" . | splitList " " }}
    - {name: {{ $name }}, port: {{ add 9464 $number }}}
    {{- end }}
