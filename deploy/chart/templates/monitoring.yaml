{{- with .Values.monitoring }}
{{- if and .prometheusOperator (not .enabled) }}{{ fail "monitoring.prometheusOperator needs monitoring.enabled" }}{{ end }}
{{- if .enabled }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "fairlead.metadata" $ | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "fairlead.labels" $ | nindent 4 }}
  ports:
    - { name: https, port: {{ $.Values.port }}, targetPort: https }
{{- end }}
{{- if .prometheusOperator }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "fairlead.metadata" $ | nindent 2 }}
  {{- with .labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "fairlead.labels" $ | nindent 6 }}
  endpoints:
    - port: https
      scheme: https
      # The per-Service metrics have labels of their own named namespace and name.
      honorLabels: true
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      tlsConfig: {{- .tlsConfig | default (dict "insecureSkipVerify" true) | toYaml | nindent 8 }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "fairlead.metadata" $ | nindent 2 }}
  {{- with .labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- $.Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "fairlead.metadata" $ | nindent 2 }}
    grafana_dashboard: '1'
data:
  fairlead.json: {{ $.Files.Get "files/dashboard.json" | quote }}
{{- end }}
{{- end }}
