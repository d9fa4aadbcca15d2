import { READY_CONDITION } from '@fairlead/controller';
import {
  familyOf,
  FairleadError,
  nodeAddresses,
  parseService,
  printable,
  publishedAddresses,
} from '@fairlead/core';
import { serviceKey } from '@fairlead/core/internal';
import type { Mark, Port, Service } from '@fairlead/core';
import type { ServiceManifest } from '@fairlead/operations';

import { count, green, red, yellow } from '../terminal/style.ts';
import { knock } from './network.ts';
import type { Stage } from './stage.ts';

const STRANGERS = { IPv4: '203.0.113.7', IPv6: '2001:db8::7' };

/** One port of one Service, forwarded to loopback. */
interface Door {
  label: string;

  url: string;
}

const nameOf = ({ metadata }: Service) => printable(serviceKey(metadata));

/** Throws unless traffic got through to every Service, before and after a node change, and nothing was left. */
export async function tellStory(
  stage: Stage,
  manifests: ServiceManifest[],
  quits: (prompt: string) => Promise<boolean>,
): Promise<void> {
  const { cloud, kubernetes, screen } = stage;
  const before = cloud.stats().resources;
  const current = () =>
    manifests.flatMap(({ metadata }) => kubernetes.getService(metadata.name, metadata.namespace) ?? []);

  await build(stage, manifests, current);
  screen.act('Send requests, which the simulated cloud routes to local web servers');
  const doors = (await Promise.all(current().map((service) => openDoors(stage, service)))).flat();
  await sendRequests(stage, doors);
  if (await quits(`Try it yourself: curl ${doors[0]?.url}\nThen press Enter to replace a node. `)) return;

  await replaceNode(stage, current);
  await sendRequests(stage, doors);
  if (await quits('Press Enter to clean up. ')) return;

  screen.act(`Delete ${current().map(nameOf).join(', ')}`);
  for (const { metadata } of manifests) kubernetes.deleteService(metadata.name, metadata.namespace);
  await stage.watch('the clean-up', current, () => current().length === 0);
  const { resources, writes } = cloud.stats();
  const kept = (await stage.owned()).filter(({ standing }) => standing === 'kept').length;
  const leaked = resources - before - kept;
  if (leaked > 0) throw new FairleadError('failed', `${count(leaked, 'resource')} stayed in the cloud`);
  screen.say(
    `  ${green('✓')} Nothing is left in the cloud${kept > 0 ? ', but what the Service asked to keep' : ''}.`,
    '',
    `Traffic got through. The whole run took ${count(writes, 'write')} to the cloud.`,
  );
}

async function build(stage: Stage, manifests: ServiceManifest[], current: () => Service[]): Promise<void> {
  const { kubernetes, screen } = stage;
  screen.act(`Apply ${manifests.map(nameOf).join(', ')}, of type LoadBalancer`);
  for (const { metadata, spec } of manifests) {
    // The demo's controller stands in for that of any class.
    kubernetes.applyService({
      metadata: { ...metadata, uid: undefined },
      spec: { ...spec, loadBalancerClass: undefined },
    });
  }
  const verdict = ({ status }: Service) =>
    status?.conditions?.find(({ type, reason }) => type === READY_CONDITION && reason !== 'Provisioning');
  const begunAt = performance.now();
  await stage.watch('an address', current, () => current().every(verdict));
  const seconds = ((performance.now() - begunAt) / 1000).toFixed(1);

  for (const service of current()) {
    const { status, message = '' } = verdict(service) ?? {};
    const addresses = service.status?.loadBalancer?.ingress?.map(({ ip, hostname }) => ip ?? hostname) ?? [];
    if (addresses.length === 0)
      throw new FairleadError('failed', `${nameOf(service)} got no address: ${message}`);
    screen.say(
      `  ${nameOf(service)} has the address ${green(printable(addresses.join(', ')))}, after ${seconds} s.`,
    );
    if (status !== 'True') screen.say(`  ${yellow('!')} ${printable(message)}`);
  }
}

/** A Service that publishes only a host name has an address behind it: the outermost, which is listed last. */
async function addressOf(stage: Stage, service: Service): Promise<string> {
  const [published] = publishedAddresses(service);
  if (published) return published;
  const isOwn = ({ uid }: Mark) => uid === service.metadata.uid;
  return (await stage.owned()).findLast(({ address, marks }) => address && marks.some(isOwn))?.address ?? '';
}

async function openDoors(stage: Stage, service: Service): Promise<Door[]> {
  const { cloud, network, screen } = stage;
  const { ports, sourceRanges = [] } = parseService(service);
  const to = await addressOf(stage, service);
  const stranger = STRANGERS[familyOf(to)];
  const insiders = [
    ...sourceRanges.map((range) => range.replace(/\/\d+$/, '')),
    ...cloud.nodes().flatMap((node) => nodeAddresses(node, familyOf(to))),
  ];
  const open = async ({ port, protocol, nodePort }: Port): Promise<Door> => {
    const from =
      [stranger, ...insiders].find(
        (source) => cloud.reach({ from: source, to, port, protocol }).length > 0,
      ) ?? stranger;
    const packet = { from, to, port, protocol };
    const label = `${to} port ${port}${protocol === 'TCP' ? '' : ` (${protocol}, carried here as HTTP)`}`;
    if (from !== stranger)
      screen.say(`  ${label} drops ${stranger}, as the Service asks, so the client is ${from}.`);
    return { label, url: await network.forward(packet, nodePort) };
  };
  return Promise.all(ports.map(open));
}

async function sendRequests({ cloud, screen }: Stage, doors: Door[]): Promise<void> {
  for (const { label, url } of doors) {
    screen.say(`  GET ${url} → ${label}`);
    for (let sent = 0; sent < cloud.nodes().length; sent++) {
      const answer = await knock(url);
      screen.say(answer ? `    ${green('✓')} ${answer}` : `    ${red('✗')} dropped`);
      if (!answer) throw new FairleadError('failed', `no traffic got through ${label}`);
    }
  }
}

async function replaceNode(stage: Stage, current: () => Service[]): Promise<void> {
  const { cloud, kubernetes, network, screen } = stage;
  const [leaving] = cloud.nodes();
  if (!leaving) return;
  const joining = cloud.addNode();
  screen.act(`Add ${joining.metadata.name} and remove ${leaving.metadata.name}`);
  await network.addBackend(joining);
  kubernetes.applyNode(joining);
  kubernetes.deleteNode(leaving.metadata.name);
  await stage.watch('the members to follow', current, () => stage.isAtRest(current()));
  cloud.removeNode(leaving.metadata.name);
}
