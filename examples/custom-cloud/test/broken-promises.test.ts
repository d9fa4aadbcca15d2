// Each variant of the example breaks one promise on purpose, and the suite must say so.
import { randomUUID } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import { expect, test, vi } from 'vitest';
import { uidName, type CloudFactory, type LoadBalancer, type Service } from '@fairlead/core';
import { runConformance } from '@fairlead/simulator/conformance';
import { acme } from './acme.ts';

const createAcmeCloud = acme.factory;

type Ensure = LoadBalancer['ensureLoadBalancer'];

const withMethods =
  (replace: (sound: LoadBalancer) => Partial<LoadBalancer>): CloudFactory =>
  async (options) => {
    const cloud = await createAcmeCloud(options);
    return { ...cloud, loadBalancer: { ...cloud.loadBalancer!, ...replace(cloud.loadBalancer!) } };
  };
const withEnsure = (replace: (sound: Ensure) => Ensure) =>
  withMethods((sound) => ({ ensureLoadBalancer: replace(sound.ensureLoadBalancer) }));
const withSpec = (service: Service, spec: Service['spec']) => ({
  ...service,
  spec: { ...service.spec, ...spec },
});
const withUid = (service: Service, uid: string) => ({ ...service, metadata: { ...service.metadata, uid } });

const ownsByName = withEnsure(
  (ensure) =>
    (service, ...rest) =>
      ensure(withUid(service, service.metadata.name), ...rest),
);

const deletesForEveryCluster = withMethods((sound) => ({
  async ensureLoadBalancerDeleted(service, call) {
    const marks = (await sound.listOwned({ allClusters: true })).flatMap((owned) => owned.marks);
    for (const { uid } of marks.filter(({ name }) => name === service.metadata.name)) {
      await sound.ensureLoadBalancerDeleted(withUid(service, uid), call);
    }
  },
}));

const restrictsAfterwards = withEnsure((ensure) => async (service, ...rest) => {
  if (!service.status) await ensure(withSpec(service, { loadBalancerSourceRanges: undefined }), ...rest);
  return ensure(service, ...rest);
});

const removesBeforeAdding = withMethods((sound) => ({
  async ensureLoadBalancer(service, nodes, call) {
    const { steps } = await sound.planLoadBalancer(service, nodes, call);
    const parked = withSpec(service, { ports: [{ port: 1, nodePort: 30001 }] });
    if (steps.length > 0) await sound.ensureLoadBalancer(parked, nodes, call);
    return sound.ensureLoadBalancer(service, nodes, call);
  },
}));

/** Finds its front only by an id that it gets back to the Service after the write. */
const remembersTooLate = withMethods((sound) => {
  const idOf = ({ metadata }: Service) => metadata.annotations?.id ?? uidName({ uid: randomUUID() });
  const knownAs = (service: Service, id: string) => ({
    ...service,
    metadata: { ...service.metadata, uid: id, name: id },
  });
  return {
    async ensureLoadBalancer(service, ...rest) {
      const id = idOf(service);
      return { ...(await sound.ensureLoadBalancer(knownAs(service, id), ...rest)), annotations: { id } };
    },
    ensureLoadBalancerDeleted: (service, call) =>
      sound.ensureLoadBalancerDeleted(knownAs(service, idOf(service)), call),
  };
});

const trustsItsMemory = withEnsure((ensure) => {
  const outcomes = new Map<string, ReturnType<Ensure>>();
  return (service, nodes, call) => {
    const key = JSON.stringify([service.metadata.uid, service.spec, nodes]);
    return outcomes.get(key) ?? outcomes.set(key, ensure(service, nodes, call)).get(key)!;
  };
});

const ignores = (spec: Service['spec']) =>
  withEnsure(
    (ensure) =>
      (service, ...rest) =>
        ensure(withSpec(service, spec), ...rest),
  );

const matchesKeysByCase: CloudFactory = async (options) => {
  const text = await readFile(options.configFile, 'utf8');
  await writeFile(options.configFile, text.replace(/^[A-Z].*/gm, ''));
  return createAcmeCloud(options);
};

const logsItsConfig: CloudFactory = async (options) => {
  options.runtime?.logger?.debug({ config: await readFile(options.configFile, 'utf8') }, 'starting');
  return createAcmeCloud(options);
};

const redactsNothing: CloudFactory = (options) => {
  const secrets: any = { protect() {}, redact: (text: string) => text };
  return createAcmeCloud({ ...options, runtime: { ...options.runtime, secrets } });
};

function runCheck(factory: CloudFactory, start: string): Promise<void> {
  const matches: (() => Promise<void>)[] = [];
  runConformance({ ...acme, factory, test: (name, _, work) => name.startsWith(start) && matches.push(work) });
  expect(matches).not.toEqual([]);
  return matches[0]!();
}

test.for<[string, CloudFactory, RegExp]>([
  ['promise 1: two clusters of one name', ownsByName, /strictly unequal/],
  ['promise 1: a copy of another cluster', deletesForEveryCluster, /of other-cluster is dropped/],
  ['promise 2: source ranges are in force before', restrictsAfterwards, /gets in, and no spec admits it/],
  ['promise 3: traffic flows while nodes', removesBeforeAdding, /is dropped, and no plan declared a break/],
  [
    'promise 4, every crash point: creating',
    remembersTooLate,
    /(no spec admits it|duplicated or leaked).*\nCrash point: crash at POST/,
  ],
  ['promise 5: a member that was removed', trustsItsMemory, /reaches \[10.0.0.11:30080\], not/],
  [
    'promise 6: a Service that needs clientIpAffinity',
    ignores({ sessionAffinity: 'None' }),
    /nobody is told/,
  ],
  ['promise 6: a Service that needs pinnedAddress', ignores({ loadBalancerIP: undefined }), /nobody is told/],
  ['promise 7: a config file with keys in capitals', matchesKeysByCase, /has no url/],
  ['promise 8: a redirect', logsItsConfig, /a secret is in an error, a notice or a log/],
  ['promise 8: errors hold no secret', redactsNothing, /a secret is in an error, a notice or a log/],
])('"%s…" fails a backend that breaks it', async ([check, factory, message]) => {
  await expect(runCheck(factory, check)).rejects.toThrow(message);
});

test('a model run finds a passing exposure, and gives a short run that replays', async () => {
  const report = await runCheck(restrictsAfterwards, 'model').then(String, (error: Error) => error.message);
  expect(report).toMatch(
    /^promise 2: .*\nThe shortest run.*\n +1\. .* asks for .*range.*\n +2\. [^\n]*\nTo replay/,
  );

  const [, seed] = /FAIRLEAD_MODEL_SEED=(\d+) FAIRLEAD_MODEL_STEPS=1$/.exec(report)!;
  vi.stubEnv('FAIRLEAD_MODEL_SEED', seed);
  vi.stubEnv('FAIRLEAD_MODEL_STEPS', '1');
  await expect(runCheck(restrictsAfterwards, 'model').finally(vi.unstubAllEnvs)).rejects.toThrow(report);
});
