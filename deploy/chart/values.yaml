# openstack, cloudstack or azure; or what --cloud-provider takes in an image of your own. Required.
provider: ''

image:
  repository: fairlead
  # The default is the chart's appVersion.
  tag: ''
  pullPolicy: IfNotPresent
  pullSecrets: []

# The Secret with the cloud's config, mounted whole at /etc/config. The defaults are upstream's:
# cloud-config and cloud.conf, cloudstack-secret and cloud-config, azure-cloud-config and azure.json.
# For any other provider they are cloud-config and cloud.conf.
cloudConfig:
  secretName: ''
  key: ''

# Goes into the names of cloud resources. Keep the one that the cluster has used so far.
clusterName: kubernetes
# Marks what this cluster owns. The default is the UID of the Service default/kubernetes, which a
# rebuilt cluster does not keep. To set it on a running cluster, give the id that it has now.
clusterId: ''
# The ids of clusters that are gone. Their load balancers go to the Services of the same namespace and name.
adoptFrom: []
# Octavia only: how many load balancers to keep built for new Services. They cost as much as any other.
warmLoadBalancers: 0
# The pod range, or a dual-stack pair. Routes and node-ipam need it.
clusterCidr: ''
# Such as https://192.0.2.10:6443. Needed while nothing routes the `kubernetes` Service's address.
apiServer: ''
# The role grants only what these need. Add node-ipam if nothing else gives Nodes their pod ranges.
controllers: [service, cloud-node, cloud-node-lifecycle, route]
# Serve only the Services of this class, beside another controller.
loadBalancerClass: ''
# Grants the rights that the readiness gate fairlead/in-service needs: to read pods and patch their status.
readinessGate: true

replicas: 2
hostNetwork: true
# Health and metrics. With hostNetwork it is a port of the node, so a node runs one replica.
port: 10258
# On a single node a new pod can start only once the old one has left the port, and any smaller
# value stalls the update. With a node for each replica, 1 keeps a leader throughout.
maxUnavailable: 100%

resources:
  requests: { cpu: 100m, memory: 128Mi }
  limits: { memory: 512Mi }
priorityClassName: system-cluster-critical
nodeSelector: {}
# Both are added to those that a new cluster needs.
tolerations: []
extraTolerations: []
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
podLabels: {}
podAnnotations: {}
serviceAccountAnnotations: {}

# Limits what Services may ask for; see docs/runbooks/gitops.md. Needs Kubernetes 1.30.
# A right holds in its namespaces ('*' is all), and anywhere for a user in one of its groups.
policy:
  enabled: false
  public: { namespaces: [], groups: [] }
  pin: { namespaces: [], groups: [] }
  join: { namespaces: [], groups: [] }
  # Load balancer classes that the policy leaves alone.
  exemptClasses: []

monitoring:
  # Serves on all of the pod's addresses, not only on loopback, and adds a Service.
  enabled: false
  # A ServiceMonitor and a PrometheusRule, for the Prometheus Operator.
  prometheusOperator: false
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: false
  # For the ServiceMonitor and the PrometheusRule.
  labels: {}
  # The ServiceMonitor's. Without it the certificate, which is self-signed, is not verified.
  tlsConfig: {}
