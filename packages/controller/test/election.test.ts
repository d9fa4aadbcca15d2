import { requiredPermissions, selectControllers, type ControllerOptions } from '@fairlead/controller';
import { FairleadError, systemClock, type Runtime } from '@fairlead/core';
import type { SimulatedKubernetes } from '@fairlead/simulator/kubernetes';
import { writeFile } from 'node:fs/promises';
import { describe, expect, test } from 'vitest';
import { memoryCloud, service, startCluster, startReplica } from './harness.ts';

/** A replica whose clock can jump, as that of a paused process does. */
function elect(
  k8s: SimulatedKubernetes,
  identity: string,
  cloud = memoryCloud(),
  options: Partial<ControllerOptions> = {},
) {
  const self = { skippedMs: 0, runtime: undefined as unknown as Runtime, cloud };
  const clock = {
    now: () => systemClock.now() + self.skippedMs,
    sleep: (ms: number, signal?: AbortSignal) => systemClock.sleep(ms / 10, signal),
  };
  const open = (context: { runtime: Runtime }) => ((self.runtime = context.runtime), cloud.open(context));
  const leaderElection = { identity, leaseDurationMs: 150_000, renewDeadlineMs: 100_000 };
  return Object.assign(
    self,
    startReplica(k8s, { cloud: open, leaderElection, runtime: { clock }, ...options }),
  );
}

async function pair() {
  const k8s = await startCluster();
  const leader = elect(k8s, 'one');
  await leader.leading();
  const standby = elect(k8s, 'two');
  await k8s.until(() => standby.logs.some((line) => line.includes('another replica leads')));
  return { k8s, leader, standby };
}

describe('leader election', () => {
  test('a standby writes nothing, and takes over a released Lease', async () => {
    const { k8s, leader, standby } = await pair();
    k8s.applyService(service('first'));
    await k8s.addressOf('first');
    expect(standby.cloud.calls).toEqual([]);
    expect(() => standby.runtime.beforeWrite!()).toThrow(/does not lead/);
    expect(k8s.getLease()!.spec).toMatchObject({
      holderIdentity: 'one',
      leaseDurationSeconds: 150,
      leaseTransitions: 0,
    });

    await leader.stop();
    k8s.applyService(service('second'));
    await k8s.addressOf('second');
    expect(k8s.getLease()!.spec).toMatchObject({ holderIdentity: 'two', leaseTransitions: 1 });
  });

  test('a new leader does not act on what its lagging watch still shows', async () => {
    const { k8s, leader, standby } = await pair();
    k8s.applyService(service('web'));
    await k8s.addressOf('web');
    k8s.silenceWatches();
    k8s.patchService('web', { spec: { loadBalancerSourceRanges: ['10.0.0.0/8'] } });
    k8s.deleteNode('b');
    await leader.stop();
    const { service: seen, call } = await k8s.until(() => standby.cloud.calls[0]);
    expect(seen.spec.loadBalancerSourceRanges).toEqual(['10.0.0.0/8']);
    expect(call.latestNodes!().map(({ metadata }) => metadata.name)).toEqual(['a']);
  });

  test('the Lease is released only once an open write has its answer', async () => {
    const { k8s, leader } = await pair();
    leader.runtime.beforeWrite!();
    const stopped = leader.stop();
    const looks = k8s.requestCounts()['get leases']!;
    await k8s.until(() => k8s.requestCounts()['get leases']! > looks + 3);
    expect(() => leader.runtime.beforeWrite!()).toThrow(/does not lead/);
    expect(k8s.getLease()!.spec.holderIdentity).toBe('one');
    leader.runtime.afterWrite!();
    await stopped;
    await k8s.until(() => k8s.getLease()!.spec.holderIdentity === 'two');
  });

  test('a leader paused past its deadline starts no write, to cloud or cluster, and fails', async () => {
    const k8s = await startCluster();
    const leader = elect(k8s, 'one');
    leader.cloud.before = () => void (leader.skippedMs = 100_001);
    k8s.applyService(service('web'));
    await expect(leader.done).rejects.toThrow(
      /lost the Lease cloud-controller-manager: it was not renewed for 100 s/,
    );
    expect(leader.cloud.calls).toHaveLength(1);
    expect(leader.cloud.balancers.size).toBe(0);
    expect(k8s.requestCounts()['patch services/status']).toBe(1);
    expect(k8s.events('web').filter(({ type }) => type === 'Warning')).toEqual([]);
  });

  test("a standby waits out a silent holder's own duration on its own clock, and the deposed holder fails", async () => {
    const { k8s, leader, standby } = await pair();
    const away = Promise.withResolvers<undefined>();
    let stuck = false;
    k8s.intercept(({ body }: any) =>
      body.spec?.holderIdentity === 'one' ? ((stuck = true), away.promise) : undefined,
    );
    const someLooks = (from = k8s.requestCounts()['get leases']!) =>
      k8s.until(() => k8s.requestCounts()['get leases']! > from + 2);
    await k8s.until(() => stuck);
    await someLooks();
    standby.skippedMs = 120_000;
    await someLooks();
    expect(k8s.getLease()!.spec.holderIdentity).toBe('one');
    standby.skippedMs = 150_000;
    await standby.leading();
    away.resolve(undefined);
    await expect(leader.done).rejects.toThrow(/two holds it/);
    expect(k8s.getLease()!.spec.holderIdentity).toBe('two');
  });

  test('renewal survives failures and lost replies', async () => {
    const k8s = await startCluster();
    const leader = elect(k8s, 'one');
    await leader.leading();
    const faults = [{ type: 'lose-reply' }, { type: 'fail', status: 500 }, { type: 'drop' }] as any[];
    k8s.intercept(({ label }) => (label === 'update leases' ? faults.shift() : undefined));
    await k8s.until(() => k8s.requestCounts()['update leases']! > 4);
    await leader.stop();
    expect(k8s.getLease()!.spec).toMatchObject({ holderIdentity: '', leaseTransitions: 0 });
  });

  test('timing that is not safe is refused', async () => {
    const replica = elect(await startCluster(), 'one', memoryCloud(), {
      leaderElection: { leaseDurationMs: 5000 },
    });
    await expect(replica.done).rejects.toThrow('(5 s, 10 s, 2 s) do not fit');
  });
});

describe('start-up', () => {
  test('an estate that cannot be maintained fails before the Lease is taken, and the cloud is closed', async () => {
    const k8s = await startCluster();
    k8s.applyService(service('web'));
    k8s.applyService(service('theirs', { loadBalancerClass: 'example.com/other' }));
    const seen: unknown[] = [];
    const checkEstate = async (services: any[]) => {
      seen.push(services.map(({ metadata }) => metadata.name));
      throw new FairleadError('refused', 'a Basic load balancer');
    };
    const cloud = ({ cluster }: any): any => (
      seen.push(cluster),
      { loadBalancer: { checkEstate }, close: async () => seen.push('closed') }
    );
    await expect(startReplica(k8s, { cloud, leaderElection: {} }).done).rejects.toThrow(
      'a Basic load balancer',
    );
    expect(seen).toEqual([{ name: 'kubernetes', id: k8s.clusterId }, ['web'], 'closed']);
    expect(k8s.getLease()).toBeUndefined();
  });

  const withNodes =
    (balancers: ReturnType<typeof memoryCloud>, checkEstate: () => Promise<void>) =>
    (context: any): any => {
      const cloud = balancers.open(context);
      const machine = { providerID: 'test:///x', addresses: [{ type: 'InternalIP', address: '10.0.0.9' }] };
      const instances = { instanceMetadata: async () => machine };
      return { ...cloud, instances, loadBalancer: { ...cloud.loadBalancer, checkEstate } };
    };
  const newNode = {
    metadata: { name: 'x' },
    spec: { taints: [{ key: 'node.cloudprovider.kubernetes.io/uninitialized', effect: 'NoSchedule' }] },
  };

  test.each(['unavailable', 'auth', 'not-found', 'silent'] as const)(
    'a load balancer API that is %s holds up only the Services, until it answers',
    async (kind) => {
      const [k8s, balancers, back] = [
        await startCluster([newNode]),
        memoryCloud(),
        Promise.withResolvers<void>(),
      ];
      let isBack = false;
      const checkEstate = async () => {
        if (kind === 'silent') await back.promise;
        else if (!isBack) throw new FairleadError(kind, 'no Octavia');
      };
      k8s.applyService(service('web'));
      startReplica(k8s, { cloud: withNodes(balancers, checkEstate), controllers: ['service', 'cloud-node'] });
      await k8s.until(() => k8s.getNode('x')!.spec!.providerID);
      if (kind !== 'silent')
        await k8s.until(() => k8s.events('web').some(({ message }) => message === 'no Octavia'));
      expect(balancers.calls).toEqual([]);
      isBack = true;
      back.resolve();
      await k8s.addressOf('web');
    },
  );

  test('an estate that is refused only once its API is back is never touched, and the Lease is handed over', async () => {
    const [k8s, balancers] = [await startCluster(), memoryCloud()];
    const checkEstate = async () => {
      throw k8s.getLease()
        ? new FairleadError('refused', 'a Basic load balancer')
        : new FairleadError('unavailable', 'down');
    };
    k8s.applyService(service('web'));
    const leaderElection = { leaseDurationMs: 150_000, renewDeadlineMs: 100_000 };
    const replica = startReplica(k8s, {
      cloud: withNodes(balancers, checkEstate),
      controllers: ['service'],
      leaderElection,
    });
    await expect(replica.done).rejects.toThrow('a Basic load balancer');
    expect([balancers.calls, k8s.getLease()!.spec.holderIdentity]).toEqual([[], '']);
  });

  test('the node controllers need neither Services nor load balancers', async () => {
    const k8s = await startCluster([newNode]);
    const checkEstate = () => Promise.reject(new FairleadError('refused', 'a Basic load balancer'));
    startReplica(k8s, { cloud: withNodes(memoryCloud(), checkEstate), controllers: ['cloud-node'] });
    await k8s.until(() => k8s.getNode('x')!.spec!.providerID);
    expect(Object.keys(k8s.requestCounts()).filter((label) => /services|pods|slices/.test(label))).toEqual(
      [],
    );
  });

  test('a stop does not wait for a slow login', async () => {
    const k8s = await startCluster();
    const asked = Promise.withResolvers<void>();
    const replica = startReplica(k8s, { cloud: () => (asked.resolve(), new Promise(() => {})) });
    await asked.promise;
    await expect(replica.stop()).resolves.toBeUndefined();
  });

  async function as(k8s: SimulatedKubernetes, rules: ReturnType<typeof requiredPermissions>) {
    const token = k8s.addUser('ccm', (asked) =>
      rules.some((rule) =>
        Object.entries(rule).every(
          ([key, value]) =>
            !(key in asked) || (asked as any)[key] === value || (key !== 'subresource' && !value),
        ),
      ),
    );
    await writeFile(k8s.kubeconfigFile, k8s.kubeconfig.replace(k8s.token, token));
  }

  test.each(['services', 'nodes', 'leases'])('a role without %s is a clear failure', async (missing) => {
    const k8s = await startCluster();
    await as(
      k8s,
      requiredPermissions().filter(({ resource }) => resource !== missing),
    );
    await expect(elect(k8s, 'one').done).rejects.toThrow(new RegExp(`403 ${missing} is forbidden`));
  });

  test.each([false, true])(
    'the declared permissions are enough, with service accounts %s',
    async (useServiceAccountCredentials) => {
      const k8s = await startCluster();
      await as(k8s, requiredPermissions({ useServiceAccountCredentials }));
      const account = 'system:serviceaccount:kube-system:service-controller';
      k8s.addUser(account);
      const writers = new Set<string>();
      k8s.intercept(({ user, label }) => void (/patch services|events/.test(label) && writers.add(user)));
      const replica = elect(k8s, 'one', memoryCloud(), { useServiceAccountCredentials });
      k8s.applyService(service('web'));
      await k8s.until(() => k8s.events('web').length === 2);
      await replica.stop();
      expect([...writers]).toEqual([useServiceAccountCredentials ? account : 'ccm']);
      expect(replica.logs.filter((line) => line.startsWith('warn'))).toEqual([]);
    },
  );

  test('--controllers takes both spellings, and the first mention wins', () => {
    expect(selectControllers(['*', '-cloud-node'])).toEqual([
      'service',
      'cloud-node-lifecycle',
      'route',
      'node-ipam',
    ]);
    expect(selectControllers(['-route', 'node-route-controller', 'service-lb-controller'])).toEqual([
      'service',
    ]);
    expect(() => selectControllers(['services'])).toThrow('"services" is not a controller');
  });
});
