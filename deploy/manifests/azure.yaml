# Generated from the chart by `npm run test:install -- chart --update`. See docs/install.md.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: fairlead
  namespace: 'kube-system'
  labels:
    app.kubernetes.io/name: fairlead
    app.kubernetes.io/instance: 'fairlead'
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fairlead
rules:
  - { apiGroups: [''], resources: [services], verbs: [list, watch] }
  - { apiGroups: [''], resources: [services/status], verbs: [patch] }
  # For Local Services, and for fairlead/targets: pods.
  - { apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch] }
  # For the readiness gate fairlead/in-service.
  - { apiGroups: [''], resources: [pods], verbs: [list, watch] }
  - { apiGroups: [''], resources: [pods/status], verbs: [patch] }
  - { apiGroups: [''], resources: [nodes], verbs: [list, watch] }
  - { apiGroups: [''], resources: [nodes], verbs: [get, patch] }
  - { apiGroups: [''], resources: [nodes], verbs: [delete] }
  - { apiGroups: [''], resources: [nodes/status], verbs: [patch] }
  - { apiGroups: [''], resources: [events], verbs: [create, patch] }
  # To check who may read /metrics.
  - { apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create] }
  - { apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: fairlead
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: fairlead }
subjects:
  - { kind: ServiceAccount, name: fairlead, namespace: 'kube-system' }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fairlead
  namespace: kube-system
rules:
  - { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create] }
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [cloud-controller-manager]
    verbs: [get, update]
  - apiGroups: ['']
    resources: [configmaps]
    resourceNames: [extension-apiserver-authentication]
    verbs: [get]
---
# To see a node fall silent before Kubernetes marks it NotReady.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fairlead
  namespace: kube-node-lease
rules:
  - { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: fairlead
  namespace: kube-system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: fairlead }
subjects:
  - { kind: ServiceAccount, name: fairlead, namespace: 'kube-system' }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: fairlead
  namespace: kube-node-lease
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: fairlead }
subjects:
  - { kind: ServiceAccount, name: fairlead, namespace: 'kube-system' }

---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: fairlead
  namespace: 'kube-system'
  labels:
    app.kubernetes.io/name: fairlead
    app.kubernetes.io/instance: 'fairlead'
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 100%
  selector:
    matchLabels:
      app.kubernetes.io/name: fairlead
      app.kubernetes.io/instance: 'fairlead'
  template:
    metadata:
      labels:
        app.kubernetes.io/name: fairlead
        app.kubernetes.io/instance: 'fairlead'
    spec:
      serviceAccountName: fairlead
      priorityClassName: 'system-cluster-critical'
      hostNetwork: true
      # The node's resolver: the cluster's DNS cannot start before this controller has run.
      dnsPolicy: Default
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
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
                    app.kubernetes.io/name: fairlead
                    app.kubernetes.io/instance: 'fairlead'
      tolerations:
        - { key: node.cloudprovider.kubernetes.io/uninitialized, operator: Exists }
        - { key: node.kubernetes.io/not-ready, operator: Exists }
        - { key: node.kubernetes.io/network-unavailable, operator: Exists }
        - { key: node.cilium.io/agent-not-ready, operator: Exists }
        - { key: node-role.kubernetes.io/control-plane, operator: Exists }
        - { key: node-role.kubernetes.io/master, operator: Exists }
        - { key: CriticalAddonsOnly, operator: Exists }
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: fairlead
          image: 'fairlead:0.0.0'
          imagePullPolicy: IfNotPresent
          args:
            - '--cloud-provider=azure'
            - --cloud-config=/etc/config/azure.json
            - '--cluster-name=kubernetes'
            - --controllers=service,cloud-node,cloud-node-lifecycle,route
            - --bind-address=127.0.0.1
            - --secure-port=10258
          ports:
            - name: https
              containerPort: 10258
              hostPort: 10258
          startupProbe:
            httpGet:
              scheme: HTTPS
              # A node has no address until this controller has initialised it.
              host: 127.0.0.1
              port: https
              path: /healthz
            timeoutSeconds: 5
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet:
              scheme: HTTPS
              # A node has no address until this controller has initialised it.
              host: 127.0.0.1
              port: https
              path: /healthz
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              scheme: HTTPS
              # A node has no address until this controller has initialised it.
              host: 127.0.0.1
              port: https
              path: /readyz
            timeoutSeconds: 5
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 100m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            # No subPath, so that changed credentials reach the running pod.
            - { name: cloud-config, mountPath: /etc/config, readOnly: true }
      volumes:
        - name: cloud-config
          secret:
            secretName: 'azure-cloud-config'
