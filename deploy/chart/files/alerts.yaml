groups:
  - name: fairlead
    rules:
      - alert: FairleadNoLeader
        # The first half names a cluster that has gone silent while others report.
        expr: |
          (count by (cluster) (max_over_time(leader_election_master_status{job="fairlead"}[6h]))
          unless on (cluster) (leader_election_master_status{job="fairlead"} == 1))
          or absent(leader_election_master_status{job="fairlead"} == 1)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No replica of Fairlead leads, or none can be scraped.
          description: Load balancers keep serving, but follow no Service or node change. Read the pods' logs.
      - alert: FairleadServicesNotReady
        # Without the reason, or each change of it would start the wait again.
        expr: |
          max by (cluster, namespace, name)
          (fairlead_service_ready{job="fairlead",status!="Unknown",reason!="LoadBalancerMoved"}) == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Service {{ $labels.namespace }}/{{ $labels.name }} does not have the load balancer that it asks for.
          description: '`fairlead status {{ $labels.namespace }}/{{ $labels.name }}` gives the cause.'
      - alert: FairleadServiceMembersDown
        expr: |
          max by (cluster, namespace, name) (fairlead_service_members{job="fairlead",state="down"}) > 0
          unless max by (cluster, namespace, name) (fairlead_service_members{job="fairlead",state!="down"}) > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: Every member of Service {{ $labels.namespace }}/{{ $labels.name }} is down.
          description: Check its pods, and that the load balancer can reach the nodes.
      - alert: FairleadQuotaLow
        expr: |
          min by (cluster, resource)
          (fairlead_quota_headroom{job="fairlead"} / fairlead_quota_limit{job="fairlead"}) < 0.1
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: Less than a tenth of the quota of {{ $labels.resource }} is left.
          description: Have the quota raised. `fairlead list --all-clusters` shows what uses it.
      - alert: FairleadCloudRequestsFailing
        expr: |
          sum by (cluster) (rate({__name__=~"(openstack|cloudstack|azure)_api_request_errors_total",job="fairlead"}[10m]))
          / sum by (cluster) (rate({__name__=~"(openstack|cloudstack|azure)_api_requests_total",job="fairlead"}[10m])) > 0.5
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Most requests to the cloud fail.
          description: '`fairlead doctor` checks the credentials, endpoints and quota.'
      - alert: FairleadPassStuck
        expr: max by (cluster, name) (workqueue_longest_running_processor_seconds{job="fairlead"}) > 1200
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A pass of the {{ $labels.name }} queue has run for over 20 minutes.
          description: '`fairlead status` shows what the cloud has pending.'
      - alert: FairleadRepeatedDrift
        expr: sum by (cluster) (increase(fairlead_drift_repairs_total{job="fairlead"}[1h])) > 5
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: Load balancers need repair again and again.
          description: Something else changes them. The Services' Events name the ones that were repaired.
      - alert: FairleadNodeDeletionsHeld
        expr: sum by (cluster) (fairlead_node_deletions_held{job="fairlead"}) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The cloud no longer knows the machines of {{ $value }} Nodes, which are kept.
          description: Check the project and region in the cloud config. If the machines are gone, delete the Nodes.
