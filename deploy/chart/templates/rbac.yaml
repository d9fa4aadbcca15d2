{{- $name := include "fairlead.name" . }}
{{- $controllers := .Values.controllers }}
{{- if .Values.loadBalancerClass }}
{{- if not (has "service" $controllers) }}{{ fail "loadBalancerClass needs `service` in controllers" }}{{ end }}
{{- $controllers = list "service" }}
{{- end -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "fairlead.metadata" . | nindent 2 }}
  {{- with .Values.serviceAccountAnnotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
rules:
  {{- if has "service" $controllers }}
  - { apiGroups: [''], resources: [services], verbs: [list, watch] }
  - { apiGroups: [''], resources: [services/status], verbs: [patch] }
  # For Local Services, and for fairlead/targets: pods.
  - { apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch] }
  {{- if .Values.readinessGate }}
  # For the readiness gate fairlead/in-service.
  - { apiGroups: [''], resources: [pods], verbs: [list, watch] }
  - { apiGroups: [''], resources: [pods/status], verbs: [patch] }
  {{- end }}
  {{- end }}
  - { apiGroups: [''], resources: [nodes], verbs: [list, watch] }
  {{- if or (has "cloud-node" $controllers) (has "cloud-node-lifecycle" $controllers) (has "node-ipam" $controllers) }}
  - { apiGroups: [''], resources: [nodes], verbs: [get, patch] }
  {{- end }}
  {{- if has "cloud-node-lifecycle" $controllers }}
  - { apiGroups: [''], resources: [nodes], verbs: [delete] }
  {{- end }}
  {{- if or (has "cloud-node" $controllers) (has "route" $controllers) }}
  - { apiGroups: [''], resources: [nodes/status], verbs: [patch] }
  {{- end }}
  - { apiGroups: [''], resources: [events], verbs: [create, patch] }
  # To check who may read /metrics.
  - { apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create] }
  - { apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
{{ include "fairlead.binding" (dict "root" . "kind" "ClusterRole") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: kube-system
rules:
  - { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create] }
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ include "fairlead.lease" . }}]
    verbs: [get, update]
  - apiGroups: ['']
    resources: [configmaps]
    resourceNames: [extension-apiserver-authentication]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: kube-system
{{ include "fairlead.binding" (dict "root" . "kind" "Role") }}
{{- if has "service" $controllers }}
---
# To see a node fall silent before Kubernetes marks it NotReady.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: kube-node-lease
rules:
  - { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: kube-node-lease
{{ include "fairlead.binding" (dict "root" . "kind" "Role") }}
{{- end }}
{{- if and (has "route" $controllers) (not (has "service" $controllers)) }}
---
# To find the cluster's id.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: default
rules:
  - { apiGroups: [''], resources: [services], verbs: [list] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: default
{{ include "fairlead.binding" (dict "root" . "kind" "Role") }}
{{- end }}
