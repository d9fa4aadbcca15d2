import * as core from '@fairlead/core';
import type {
  CloudFactory,
  Cluster,
  Draft,
  LoadBalancer,
  Pass,
  Runtime,
  Service,
  Settings,
} from '@fairlead/core';
import { Gateway, type Change, type Front } from './gateway.ts';

const { values, FairleadError } = core;

export const annotations = {
  internal: {
    key: 'acme.example/internal',
    type: values.boolean,
    default: 'false',
    doc: 'No public address.',
  },
} satisfies Settings;

const keys = {
  url: { key: 'url', type: values.url, doc: 'Where the API is.' },
  token: { key: 'token', type: values.secret, doc: 'The API token.' },
} satisfies Settings;

export const createAcmeCloud: CloudFactory = async (options) => {
  const { configFile, cluster } = options;
  const runtime = core.createRuntime(options.runtime);
  const { login, warnings, loaded } = await readConfig(configFile, runtime);
  for (const warning of warnings) runtime.logger.warn({}, warning);
  await prove(new Gateway(login, runtime, options));

  const gateway = new Gateway(login, runtime, options);
  const closed = new AbortController();
  const reload = async () => {
    const changed = await readConfig(configFile, runtime);
    await prove(new Gateway(changed.login, runtime, options));
    Object.assign(login, changed.login);
  };
  void core.watchConfig({ runtime, signal: closed.signal, files: () => [configFile], loaded, reload });
  const close = () => gateway.close().finally(() => closed.abort());
  return { name: 'acme', loadBalancer: createLoadBalancer(gateway, cluster, runtime), warnings, close };
};

async function readConfig(file: string, runtime: Runtime) {
  const text = await core.readConfigFile(file);
  const { sections, warnings } = core.readIni(text, file, {
    sections: { Global: { keys } },
  });
  const { url, token } = sections.Global;
  if (!url || !token) throw core.configError(file, undefined, '[Global] needs both url and token');
  runtime.secrets.protect('token', token);
  return { login: { url, token }, warnings, loaded: new Map([[file, text]]) };
}

const prove = (gateway: Gateway) => gateway.fronts().finally(() => gateway.close());
const statusOf = (front: Front) => ({ ingress: [{ ip: front.address, ipMode: 'VIP' }] });

function createLoadBalancer(gateway: Gateway, cluster: Cluster, runtime: Runtime): LoadBalancer {
  const reconciling = core.reconcileWith<Draft & Change>(
    {
      plan: async (pass) => plan(await gateway.fronts(pass), pass, cluster),
      async apply({ steps, from, to }, pass) {
        const front = steps.length > 0 ? await gateway.change({ from, to }, pass) : from;
        return front ? { status: statusOf(front) } : {};
      },
    },
    runtime,
  );
  return {
    ...reconciling,
    getLoadBalancerName: (service) => core.uidName(core.serviceRef(service)),
    async getLoadBalancer(service, call) {
      const front = findFront(await gateway.fronts(call), service, cluster, 'ours');
      return front && statusOf(front);
    },
    async listOwned(call) {
      return (await gateway.fronts(call)).flatMap(({ id, address, tags }) => {
        const marks = core
          .readMarks(tags)
          .filter(({ clusterId }) => call?.allClusters || clusterId === cluster.id);
        return marks.length > 0
          ? [{ resource: 'front', id, address, marks, standing: 'owned' as const }]
          : [];
      });
    },
  };
}

function findFront(fronts: Front[], service: Service, cluster: Cluster, claim: core.Claim) {
  const ref = core.serviceRef(service);
  return fronts.find(({ tags }) =>
    core.readMarks(tags).some((mark) => core.judgeMark(mark, cluster, ref) === claim),
  );
}

/** Compares as data, and calls nothing. */
function plan(fronts: Front[], pass: Pass, cluster: Cluster): Draft & Change {
  const { service } = pass;
  const ours = findFront(fronts, service, cluster, 'ours');
  if (pass.goal === 'absent') {
    const steps = ours
      ? [{ action: 'delete' as const, resource: 'front', summary: `delete front ${ours.id}` }]
      : [];
    return { steps, notices: [], from: ours };
  }

  const from = ours ?? findFront(fronts, service, cluster, 'adoptable');
  const [published] = core.publishedAddresses(service);
  if (!from && published && fronts.some(({ address }) => address === published)) {
    throw new FairleadError('refused', `${published} belongs to another Service or cluster`, {
      fix: 'Take it over with --adopt-from, or make the Service again for a new address.',
    });
  }
  const to = wantedFront(pass, cluster, from);
  const changes = core.diffFields(from ?? {}, to);
  const action = from ? 'update' : 'create';
  return {
    steps:
      changes.length > 0 ? [{ action, resource: 'front', summary: `${action} front ${to.id}`, changes }] : [],
    notices: core.unknownAnnotations(service, annotations, ['acme.example/']),
    rebuilds: published !== undefined && !from?.listeners.length,
    from,
    to,
  };
}

function wantedFront(pass: Pass, cluster: Cluster, from: Front | undefined): Front {
  const service = core.parseService(pass.service);
  const { internal } = core.readAnnotations(pass.service, annotations);
  if (
    service.loadBalancerIP ||
    service.families.includes('IPv6') ||
    service.ports.some((port) => !port.nodePort)
  ) {
    throw new FairleadError(
      'refused',
      'this cloud gives only IPv4 addresses of its own choice, and needs node ports',
      {
        fix: 'Remove spec.loadBalancerIP, IPv6 and allocateLoadBalancerNodePorts from the Service.',
      },
    );
  }
  const nodes = pass.nodes().flatMap((node) => core.nodeAddresses(node, 'IPv4').slice(0, 1));
  if (nodes.length === 0) throw new FairleadError('unavailable', 'no node has an IPv4 address');
  const othersTags = core.withoutMark(from?.tags ?? {}, core.readMarks(from?.tags ?? {})[0] ?? service);
  return {
    ...from,
    id: from?.id ?? core.uidName(service),
    tags: { ...othersTags, ...core.markTags(cluster, service) },
    internal,
    address: from?.internal === internal ? from.address : undefined,
    sticky: service.clientIpAffinity,
    allow: core.rangesIn(service, 'IPv4'),
    listeners: service.ports.map(({ protocol, port, nodePort }) => ({
      protocol,
      port,
      targets: nodes.map((address) => `${address}:${nodePort}`),
    })),
  };
}
