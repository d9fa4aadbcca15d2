{{- if .Values.policy.enabled }}
{{- $beta := "service.beta.kubernetes.io/" }}
{{- $openstack := "loadbalancer.openstack.org/" }}
{{- $azure := print $beta "azure-" }}
{{- $cloudstack := print $beta "cloudstack-load-balancer-" }}
{{- $provider := lower .Values.provider }}

{{- /* Only the cloud's own annotation makes a Service internal. CloudStack has none. */}}
{{- $internal := get (dict "openstack" (print $beta "openstack-internal-load-balancer") "azure" (print $azure "load-balancer-internal")) $provider }}

{{- /* These expose an internal Service too: the network that they choose can be a public one. */}}
{{- $public := list
  (print $openstack "subnet-id") (print $openstack "network-id") (print $openstack "class") (print $openstack "port-id")
  (print $azure "additional-public-ips")
  (print $azure "pls-create") (print $azure "pls-visibility") (print $azure "pls-auto-approval") }}
{{- $named := list "spec.loadBalancerIP" (print $cloudstack "address")
  (print $azure "load-balancer-ipv4") (print $azure "load-balancer-ipv6") (print $azure "pip-name") (print $azure "pip-name-ipv6") }}
{{- $keep := list (print $openstack "keep-floatingip") (print $cloudstack "keep-ip") }}
{{- /* What the controller writes back is its evidence of whose an address or a load balancer is. */}}
{{- $pin := concat $named $keep (list "fairlead/move-to" "fairlead/move-from" (print $openstack "port-id")
  (print $azure "pip-prefix-id") (print $azure "pip-prefix-id-ipv6") (print $azure "load-balancer-resource-group")
  (print $azure "additional-public-ips") (print $azure "pls-ip-configuration-ip-address")
  "status.loadBalancer" (print $cloudstack "ip-associated-by-controller")
  "octavia.fairlead/held-ip" "lbaas.fairlead/allocated-address" "lbaas.fairlead/held") }}
{{- $join := list "fairlead/join" (print $openstack "load-balancer-id")
  "status.loadBalancer" (print $openstack "load-balancer-address") "octavia.fairlead/guest" }}
{{- /* On the other clouds, to name another Service's address is to join it. */}}
{{- if ne $provider "openstack" }}{{ $join = concat $join $named }}{{ end }}
{{- $switches := append $keep (print $azure "pls-create") }}
{{- $name := include "fairlead.name" . -}}

apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      # A write to the status can change annotations too.
      - { apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [services, services/status] }
  matchConditions:
    # By its rights, since the controller's name depends on how it was installed.
    - name: not-a-controller
      expression: >-
        request.?subResource.orValue('') != 'status' ||
        !authorizer.group('').resource('services').subresource('status').check('patch').allowed()
    - name: not-an-exempt-class
      expression: >-
        !(object.spec.?loadBalancerClass.orValue('') in {{ toJson .Values.policy.exemptClasses }})
  variables:
    - { name: 'yes', expression: "['true', 'yes', 'on', '1']" }
    - { name: 'no', expression: "['false', 'no', 'off', '0', '']" }
    - name: after
      expression: object.metadata.?annotations.orValue({})
    - name: before
      expression: "oldObject == null ? {} : oldObject.metadata.?annotations.orValue({})"
    - name: isBalancer
      expression: object.spec.type == 'LoadBalancer'
    - name: becomesBalancer
      expression: variables.isBalancer && (oldObject == null || oldObject.spec.type != 'LoadBalancer')
    # What this request newly asks for. What a Service already has may stay, so that its other edits and its deletion go on.
    - name: asked
      expression: >-
        {{ concat $public $pin $join | uniq | toJson }}.filter(key,
          key in variables.after && variables.after[key].trim() != '' &&
          !(key in {{ toJson $switches }} && variables.after[key].trim().lowerAscii() in variables.no) &&
          (variables.becomesBalancer || variables.before[?key].orValue('') != variables.after[key])
        ) + (
          object.spec.?loadBalancerIP.orValue('') != '' &&
          (oldObject == null || variables.becomesBalancer || oldObject.spec.?loadBalancerIP != object.spec.?loadBalancerIP)
          ? ['spec.loadBalancerIP'] : []
        ) + (
          request.?subResource.orValue('') == 'status' &&
          object.?status.?loadBalancer.?ingress != oldObject.?status.?loadBalancer.?ingress
          ? ['status.loadBalancer'] : []
        )
    # The controller of another class need not honour the annotation.
    - name: canBeInternal
      expression: >-
        {{ ne $internal "" }} && object.spec.?loadBalancerClass.orValue('') == {{ toJson .Values.loadBalancerClass }}
    - name: internal
      expression: variables.after[?{{ toJson $internal }}].orValue('').trim().lowerAscii()
    - name: wasInternal
      expression: variables.before[?{{ toJson $internal }}].orValue('').trim().lowerAscii()
    - name: goesPublic
      expression: >-
        variables.isBalancer && !(variables.canBeInternal && variables.internal in variables.yes) && (
          variables.becomesBalancer ||
          variables.canBeInternal && !(variables.wasInternal in variables.no) && variables.wasInternal != variables.internal
        )
    {{- range $right, $keys := dict "public" $public "pin" $pin "join" $join }}
    {{- $granted := get $.Values.policy $right }}
    - name: {{ $right }}Asked
      expression: variables.asked.filter(key, key in {{ toJson $keys }})
    - name: {{ $right }}Granted
      expression: >-
        {{ has "*" $granted.namespaces }} || request.namespace in {{ toJson $granted.namespaces }} ||
        request.userInfo.?groups.orValue([]).exists(group, group in {{ toJson $granted.groups }})
    {{- end }}
  validations:
    - expression: '!variables.goesPublic || variables.publicGranted'
      reason: Forbidden
      messageExpression: >-
        'you may not make a load balancer public in namespace ' + request.namespace + '. ' +
        (variables.canBeInternal ? 'Set the annotation {{ $internal }} to "true", or ask' : 'Ask') +
        ' an administrator to add you to policy.public.'
    {{- range $right, $deed := dict "public" "expose a load balancer" "pin" "pin an address" "join" "join a load balancer" }}
    - expression: size(variables.{{ $right }}Asked) == 0 || variables.{{ $right }}Granted
      reason: Forbidden
      messageExpression: >-
        'you may not {{ $deed }} in namespace ' + request.namespace + '. Leave out ' + variables.{{ $right }}Asked.join(' and ') +
        ', or ask an administrator to add you to policy.{{ $right }}.'
    {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
