apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "moodvane.name" . }}
  labels: {{- include "moodvane.labels" . | nindent 4 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {{- include "moodvane.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "moodvane.labels" . | nindent 8 }}
      annotations: {{- merge (dict "checksum/settings" (include "moodvane.toml" . | sha256sum)) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      terminationGracePeriodSeconds: {{ .Values.terminationGracePeriodSeconds }}
      automountServiceAccountToken: false
      enableServiceLinks: false # a Service named moodvane would set MOODVANE_ variables
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      {{- range $name, $value := pick .Values "serviceAccountName" "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
      {{- if $value }}
      {{ $name }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
      containers:
        - name: worker
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [run]
          env: # as a variable, so that `kubectl exec ... moodvane status` has the settings too
            - {name: MOODVANE_CONFIG, value: /etc/moodvane/moodvane.toml}
            {{- range .Values.env }}
            - {{ toJson . }}
            {{- end }}
          ports:
            {{- range $number, $name := include "moodvane.ports" . | splitList " " }}
            - {name: {{ $name }}, containerPort: {{ add 9464 $number }}}
            {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 1
            failureThreshold: 180
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 20
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/moodvane, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- if .Values.secretFiles }}
            - {name: secrets, mountPath: /var/run/moodvane, readOnly: true}
            {{- end }}
            {{- range .Values.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: settings
          configMap: {name: {{ include "moodvane.name" . }}}
        - name: tmp
          emptyDir: {sizeLimit: 256Mi}
        {{- with .Values.secretFiles }}
        - name: secrets # mounted whole, since Kubernetes does not renew a subPath
          projected:
            defaultMode: 288 # 0440
            sources:
              {{- range $name, $secret := . }}
              - secret:
                  name: {{ $secret.name | quote }}
                  items: [{key: {{ $secret.key | quote }}, path: {{ $name | quote }}}]
              {{- end }}
        {{- end }}
        {{- range .Values.volumes }}
        - {{ toJson . }}
        {{- end }}
