import { values, type Settings } from '@fairlead/core';

export const PREFIX = 'loadbalancer.openstack.org/';

export const annotations = {
  internal: {
    key: 'service.beta.kubernetes.io/openstack-internal-load-balancer',
    type: values.boolean,
    default: 'false',
    doc: 'The Service has its private VIP alone, as all have under `internal-lb` in the config.',
  },
  subnetId: {
    key: `${PREFIX}subnet-id`,
    type: values.text,
    doc: "The VIP's subnet, in place of the config's. Fixed at creation.",
  },
  floatingNetworkId: {
    key: `${PREFIX}floating-network-id`,
    type: values.text,
    doc: "The network of a new floating IP, in place of the config's.",
  },
  keep: {
    key: `${PREFIX}keep-floatingip`,
    type: values.boolean,
    default: 'false',
    whenUnreadable: 'true',
    concerns: 'address',
    doc: 'The floating IP stays in the project when the Service goes.',
  },
  monitor: {
    key: `${PREFIX}enable-health-monitor`,
    type: values.boolean,
    doc: 'A TCP monitor on each pool. Unset, `create-monitor` decides; if that is unset too, there is one.',
  },
  allocated: {
    key: 'lbaas.fairlead/allocated-address',
    type: values.text,
    doc: 'A floating IP without a description that is released with the Service. Written back before Mitaka.',
  },
  held: {
    key: 'lbaas.fairlead/held',
    type: values.text,
    doc: 'Written back where Neutron has no tags: what adoption left as it was.',
  },
} satisfies Settings;
