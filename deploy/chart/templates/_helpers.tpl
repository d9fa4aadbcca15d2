{{- define "fairlead.name" -}}
{{ contains "fairlead" .Release.Name | ternary .Release.Name (print .Release.Name "-fairlead") | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "fairlead.labels" -}}
app.kubernetes.io/name: fairlead
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "fairlead.metadata" -}}
name: {{ include "fairlead.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "fairlead.labels" . | nindent 2 }}
{{- end }}

{{- define "fairlead.probe" -}}
httpGet:
  scheme: HTTPS
  {{- if .Values.hostNetwork }}
  # A node has no address until this controller has initialised it.
  host: 127.0.0.1
  {{- end }}
  port: https
  path: {{ .path }}
timeoutSeconds: 5
{{- end }}

{{- define "fairlead.binding" -}}
{{- $name := include "fairlead.name" .root -}}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: {{ .kind }}, name: {{ $name }} }
subjects:
  - { kind: ServiceAccount, name: {{ $name }}, namespace: {{ .root.Release.Namespace | quote }} }
{{- end }}

{{/* The name that the controller gives its Lease. */}}
{{- define "fairlead.lease" -}}
{{- with .Values.loadBalancerClass -}}
fairlead-{{ append (regexFindAll "[a-z0-9]+" (lower . | trunc -40) -1) (sha256sum . | trunc 8) | join "-" }}
{{- else -}}
cloud-controller-manager
{{- end }}
{{- end }}
