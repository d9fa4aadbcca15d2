import { FairleadError, values, type Settings, type ValueType } from '@fairlead/core';

export const PREFIX = 'service.beta.kubernetes.io/cloudstack-load-balancer-';

const cidrList = values.list(values.cidr);

const neverBlank: ValueType<string[]> = {
  ...cidrList,
  keepsBlank: true,
  parse(text) {
    if (text.trim() !== '') return cidrList.parse(text);
    throw new FairleadError('invalid', 'an empty list is ambiguous: it could mean everyone or nobody', {
      fix: 'List the ranges, or remove the annotation to admit everyone.',
    });
  },
};

export const annotations = {
  proxyProtocol: {
    key: `${PREFIX}proxy-protocol`,
    type: values.boolean,
    default: 'false',
    doc: 'Sends the PROXY protocol header on TCP ports (`tcp-proxy`).',
  },
  hostname: {
    key: `${PREFIX}hostname`,
    type: values.hostname,
    doc: 'The status holds this name in place of the address.',
  },
  sourceCidrs: {
    key: `${PREFIX}source-cidrs`,
    type: neverBlank,
    concerns: 'sourceRanges',
    doc: 'The sources that may connect. Beside `spec.loadBalancerSourceRanges`, a source must be in both. An empty value is refused.',
  },
  address: {
    key: `${PREFIX}address`,
    type: values.ip,
    concerns: 'address',
    doc: 'The public address to use. It outranks `spec.loadBalancerIP`.',
  },
  keepAddress: {
    key: `${PREFIX}keep-ip`,
    type: values.boolean,
    default: 'false',
    whenUnreadable: 'true',
    concerns: 'address',
    doc: 'The address stays allocated when the Service goes.',
  },
  allocatedByController: {
    key: `${PREFIX}ip-associated-by-controller`,
    type: values.boolean,
    default: 'false',
    doc: "Written by the controller when it allocated the address that the Service names. Read once, at adoption, and kept current for upstream's sake.",
  },
  networkId: {
    key: `${PREFIX}network-id`,
    type: values.text,
    doc: 'The network for a new load balancer, where the machines share several or their addresses repeat across networks.',
  },
  forkState: {
    key: `${PREFIX}id`,
    type: values.text,
    doc: "Written by Leaseweb's controller. It has no effect.",
  },
} satisfies Settings;
