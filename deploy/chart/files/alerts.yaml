groups:
  - name: fairlead
    rules:
      - alert: FairleadNoLeader
        expr: absent(leader_election_master_status{job="fairlead"} == 1)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No replica of Fairlead leads, or none can be scraped.
          description: Load balancers keep serving, but follow no Service or node change. Read the pods' logs.
      - alert: FairleadServicesNotReady
        expr: sum(fairlead_services{job="fairlead",ready="False"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: '{{ $value }} Services do not have the load balancer that they ask for.'
          description: '`fairlead status` gives the cause for each.'
      - alert: FairleadCloudRequestsFailing
        expr: |
          sum(rate({__name__=~"(openstack|cloudstack|azure)_api_request_errors_total",job="fairlead"}[10m]))
          / sum(rate({__name__=~"(openstack|cloudstack|azure)_api_requests_total",job="fairlead"}[10m])) > 0.5
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Most requests to the cloud fail.
          description: '`fairlead doctor` checks the credentials, endpoints and quota.'
      - alert: FairleadPassStuck
        expr: max by (name) (workqueue_longest_running_processor_seconds{job="fairlead"}) > 1200
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A pass of the {{ $labels.name }} queue has run for over 20 minutes.
          description: '`fairlead status` shows what the cloud has pending.'
      - alert: FairleadRepeatedDrift
        expr: sum(increase(fairlead_drift_repairs_total{job="fairlead"}[1h])) > 5
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: Load balancers need repair again and again.
          description: Something else changes them. The Services' Events name the ones that were repaired.
      - alert: FairleadNodeDeletionsHeld
        expr: sum(fairlead_node_deletions_held{job="fairlead"}) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The cloud no longer knows the machines of {{ $value }} Nodes, which are kept.
          description: Check the project and region in the cloud config. If the machines are gone, delete the Nodes.
