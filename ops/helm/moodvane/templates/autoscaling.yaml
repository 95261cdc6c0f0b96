{{- if .Values.autoscaling.enabled }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ include "moodvane.name" . }}
  labels: {{- include "moodvane.labels" . | nindent 4 }}
spec:
  scaleTargetRef: {name: {{ include "moodvane.name" . }}}
  minReplicaCount: {{ max 1 .Values.autoscaling.minReplicas }}
  maxReplicaCount: {{ .Values.autoscaling.maxReplicas | default .Values.settings.partitions }}
  advanced:
    horizontalPodAutoscalerConfig:
      behavior: # each change restores state, and no lag does not mean that a worker is spare
        scaleDown:
          stabilizationWindowSeconds: 900
          policies: [{type: Pods, value: 1, periodSeconds: 600}]
  triggers:
    - type: prometheus
      metadata:
        serverAddress: {{ .Values.autoscaling.prometheusUrl | quote }}
        query: sum(moodvane_lag_comments{namespace="{{ .Release.Namespace }}", service="{{ include "moodvane.name" . }}", stage=~"classifier|context"})
        threshold: {{ .Values.autoscaling.lagPerWorker | int64 | quote }}
{{- end }}
