import { values, type Settings, type ValueType } from '@fairlead/core';
import { address, AZURE, groupName, matching, resourceName } from '../annotations.ts';

const PLS = `${AZURE}pls-`;

/** Upstream separates these lists with spaces. Commas work too. */
const spaced = (item: ValueType<string>): ValueType<string[]> => ({
  name: `list of ${item.name}`,
  parse: (text) => [
    ...new Set(text.split(/[\s,]+/).flatMap((word) => (word === '' ? [] : item.parse(word)))),
  ],
});
const subscriptions = spaced(matching('subscription id', /^(\*|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12})$/i));

export const privateLinkAnnotations = {
  create: {
    key: `${PLS}create`,
    type: values.boolean,
    default: 'false',
    doc: 'Puts a Private Link service on the IPv4 frontend. Without it, the one that was made is deleted.',
  },
  name: {
    key: `${PLS}name`,
    type: resourceName,
    doc: "The default is `pls-` and the frontend's name. It cannot change.",
  },
  group: {
    key: `${PLS}resource-group`,
    type: groupName,
    doc: 'The default is `privateLinkServiceResourceGroup`, then `resourceGroup`. It cannot change.',
  },
  subnet: {
    key: `${PLS}ip-configuration-subnet`,
    type: resourceName,
    doc: "The subnet of the NAT addresses. The default is the Service's internal subnet, then `subnetName`. It cannot change.",
  },
  count: {
    key: `${PLS}ip-configuration-ip-address-count`,
    type: values.integer(1, 8),
    doc: 'How many NAT addresses there are. The default is 1, or as many as are static. It can only grow.',
  },
  addresses: {
    key: `${PLS}ip-configuration-ip-address`,
    type: spaced(address('IPv4')),
    doc: 'The static NAT addresses, separated by spaces. The first is primary.',
  },
  fqdns: {
    key: `${PLS}fqdns`,
    type: spaced(matching('domain name', /^[\w*][\w.-]{0,252}$/)),
    doc: 'Names, separated by spaces.',
  },
  proxyProtocol: {
    key: `${PLS}proxy-protocol`,
    type: values.boolean,
    doc: 'Sends the PROXY header, on probes too. A `Local` Service is then probed on its node ports.',
  },
  visibility: {
    key: `${PLS}visibility`,
    type: subscriptions,
    doc: 'The subscriptions that can see it, separated by spaces, or `*`.',
  },
  autoApproval: {
    key: `${PLS}auto-approval`,
    type: subscriptions,
    doc: 'The subscriptions whose endpoints need no approval.',
  },
} satisfies Settings;
