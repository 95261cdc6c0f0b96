{{- define "moodvane.name" -}}
{{ ternary .Release.Name (printf "%s-moodvane" .Release.Name) (contains "moodvane" .Release.Name) | trunc 50 | trimSuffix "-" }}
{{- end }}

{{- define "moodvane.selector" -}}
app.kubernetes.io/name: moodvane
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "moodvane.labels" -}}
{{ include "moodvane.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* moodvane.toml. A value in JSON is valid TOML, and keeps a whole number whole, which toToml does not. */}}
{{- define "moodvane.toml" -}}
{{- $settings := dict "host" "0.0.0.0" }}
{{- range $name, $value := .Values.settings }}
{{- $name = replace "_" "-" $name }}
{{- if has $name (list "workers" "metrics-port" "aspect-workers") }}
{{- fail (printf "settings.%s cannot be set: a pod has one worker of each kind, so set `replicas`" $name) }}
{{- end }}
{{- if eq $name "alert-webhook" }}
{{- fail "a webhook's URL is a secret: give MOODVANE_ALERT_WEBHOOK in `env`, from a secretKeyRef" }}
{{- end }}
{{- $_ := set $settings $name $value }}
{{- end }}
{{- range $name, $_ := .Values.secretFiles }}
{{- $_ := set $settings (replace "_" "-" $name) (printf "/var/run/moodvane/%s" $name) }}
{{- end }}
{{- range $name, $value := $settings }}
{{ $name }} = {{ toJson $value }}
{{- end }}
{{- end }}

{{/* The names of the ports that serve metrics, in order from 9464. */}}
{{- define "moodvane.ports" -}}
metrics{{ if .Values.settings.aspects }} aspects{{ end }}
{{- end }}
