{{- $secrets := dict "openstack" "cloud-config" "cloudstack" "cloudstack-secret" "azure" "azure-cloud-config" }}
{{- $keys := dict "openstack" "cloud.conf" "cloudstack" "cloud-config" "azure" "azure.json" }}
{{- $local := and .Values.hostNetwork (not .Values.monitoring.enabled) -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "fairlead.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: {{ .Values.maxUnavailable }}
  selector:
    matchLabels:
      {{- include "fairlead.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "fairlead.labels" . | nindent 8 }}
        {{- with .Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "fairlead.name" . }}
      priorityClassName: {{ .Values.priorityClassName | quote }}
      hostNetwork: {{ .Values.hostNetwork }}
      # The node's resolver: the cluster's DNS cannot start before this controller has run.
      dnsPolicy: Default
      enableServiceLinks: false
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      nodeSelector: {{- merge (dict) .Values.nodeSelector (dict "kubernetes.io/os" "linux") | toYaml | nindent 8 }}
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              preference:
                matchExpressions:
                  - { key: node-role.kubernetes.io/control-plane, operator: Exists }
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "fairlead.labels" . | nindent 20 }}
      tolerations:
        - { key: node.cloudprovider.kubernetes.io/uninitialized, operator: Exists }
        - { key: node.kubernetes.io/not-ready, operator: Exists }
        - { key: node.kubernetes.io/network-unavailable, operator: Exists }
        - { key: node.cilium.io/agent-not-ready, operator: Exists }
        - { key: node-role.kubernetes.io/control-plane, operator: Exists }
        - { key: node-role.kubernetes.io/master, operator: Exists }
        - { key: CriticalAddonsOnly, operator: Exists }
        {{- with .Values.tolerations }}{{ toYaml . | nindent 8 }}{{ end }}
        {{- with .Values.extraTolerations }}{{ toYaml . | nindent 8 }}{{ end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: fairlead
          image: {{ print .Values.image.repository ":" (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - {{ print "--cloud-provider=" .Values.provider | quote }}
            - --cloud-config=/etc/config/{{ .Values.cloudConfig.key | default (get $keys .Values.provider) | default "cloud.conf" }}
            - {{ print "--cluster-name=" .Values.clusterName | quote }}
            - --controllers={{ join "," .Values.controllers }}
            - --bind-address={{ $local | ternary "127.0.0.1" "0.0.0.0" }}
            - --secure-port={{ .Values.port }}
            {{- with .Values.clusterId }}
            - {{ print "--cluster-id=" . | quote }}
            {{- end }}
            {{- with .Values.adoptFrom }}
            - {{ print "--adopt-from=" (join "," .) | quote }}
            {{- end }}
            {{- with .Values.warmLoadBalancers }}
            - --warm-load-balancers={{ int . }}
            {{- end }}
            {{- with .Values.apiServer }}
            - {{ print "--master=" . | quote }}
            {{- end }}
            {{- with .Values.clusterCidr }}
            - {{ print "--cluster-cidr=" . | quote }}
            {{- end }}
            {{- if has "node-ipam" .Values.controllers }}
            {{- if not .Values.clusterCidr }}{{ fail "node-ipam needs clusterCidr" }}{{ end }}
            - --allocate-node-cidrs=true
            {{- end }}
            {{- with .Values.loadBalancerClass }}
            - {{ print "--load-balancer-class=" . | quote }}
            {{- end }}
            {{- with .Values.extraArgs }}{{ toYaml . | nindent 12 }}{{ end }}
          {{- with .Values.extraEnv }}
          env: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - name: https
              containerPort: {{ .Values.port }}
              {{- if .Values.hostNetwork }}
              hostPort: {{ .Values.port }}
              {{- end }}
          {{- $health := include "fairlead.probe" (dict "Values" .Values "path" "/healthz") }}
          startupProbe:
            {{- $health | nindent 12 }}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            {{- $health | nindent 12 }}
          readinessProbe:
            {{- include "fairlead.probe" (dict "Values" .Values "path" "/readyz") | nindent 12 }}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            # No subPath, so that changed credentials reach the running pod.
            - { name: cloud-config, mountPath: /etc/config, readOnly: true }
            {{- with .Values.extraVolumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - name: cloud-config
          secret:
            secretName: {{ .Values.cloudConfig.secretName | default (get $secrets .Values.provider) | default "cloud-config" | quote }}
        {{- with .Values.extraVolumes }}{{ toYaml . | nindent 8 }}{{ end }}
