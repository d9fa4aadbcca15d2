import { createMetrics, runControllers } from '@fairlead/controller';
import { connectTo, hurriedClock, type SimulatedCloud } from '@fairlead/simulator';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { providers } from '../src/providers/index.ts';
import { SIMULATOR_NAMES } from '../src/simulators.ts';
import { fairlead, manifest, world } from './support.ts';

const CLEAR_SCREEN = '\x1b[2J\x9b2J';
const ECHOES = {
  text: (said: string) => ({ status: 400, body: said }),
  page: (said: string) => ({ status: 403, body: `<html><title>${said}</title>${said}</html>` }),
  'cut short': (said: string) => ({ status: 200, body: `{"message":"${said}` }),
};
const COMMANDS = [['list'], ['plan'], ['status', '-o=json'], ['gc'], ['doctor', '--logging-format=json']];

function expectClean(output: string, secrets: string[]) {
  expect(secrets.filter((secret) => output.includes(secret))).toEqual([]);
  expect(output.replaceAll('\n', '')).not.toMatch(/\p{Cc}/u);
}

/** Gives the secrets that a backend which starts now comes to hold: those configured, and its tokens. */
function fromNowOn(cloud: SimulatedCloud) {
  const configured = JSON.stringify([cloud.cloudConfig, cloud.env]);
  const others = cloud.secrets().filter((secret) => !configured.includes(secret));
  return () => cloud.secrets().filter((secret) => !others.includes(secret));
}

async function echoing(name: (typeof SIMULATOR_NAMES)[number]) {
  const scene = await world(name);
  const { cloud, k8s } = scene;
  await scene.serve(manifest('web'));
  return {
    ...scene,
    secrets: () => [...cloud.secrets(), k8s.token],
    echo(form: keyof typeof ECHOES) {
      const known = fromNowOn(cloud);
      let passed = 0;
      // The first reads belong to start-up, and a failure there would hide the rest.
      cloud.intercept(({ kind }) =>
        kind === 'login' || passed++ < 2
          ? undefined
          : { type: 'reply', ...ECHOES[form](`${CLEAR_SCREEN} ${known().join(' ')}`) },
      );
    },
  };
}

describe.each(SIMULATOR_NAMES)('when %s repeats our secrets in its errors', { timeout: 120_000 }, (name) => {
  test('no command shows one', async () => {
    const { run, echo, secrets } = await echoing(name);
    const forms = Object.keys(ECHOES) as (keyof typeof ECHOES)[];
    for (const [index, [command, ...args]] of COMMANDS.entries()) {
      echo(forms[index % forms.length]);
      const { code, stdout, stderr } = await run(command, ...args, '-v=4');
      expect(code).toBe(1);
      expect(stdout + stderr).toMatch(/\[redacted\]|an HTML page|cut short/);
      expectClean(stdout + stderr, secrets());
    }
  });

  test('no metric, Event, condition or log line of the controller holds one', async () => {
    const { cloud, k8s } = await world(name);
    const knownSecrets = fromNowOn(cloud);
    const [metrics, stop, log] = [await createMetrics(), new AbortController(), vi.fn()];
    const factory = await providers[cloud.provider]();
    const running = runControllers({
      cloud: (context) => connectTo(cloud, factory, context),
      kubernetes: { kubeconfig: k8s.kubeconfigFile },
      controllers: ['service'],
      runtime: {
        clock: hurriedClock,
        logger: { debug: log, info: log, warn: log, error: log },
      },
      leaderElection: false,
      metrics,
      signal: stop.signal,
    });
    onTestFinished(() => (stop.abort(), running));
    k8s.applyService(manifest('first'));
    await k8s.addressOf('first');
    const known = knownSecrets();
    cloud.intercept(() => ({ type: 'reply', ...ECHOES.text(`${CLEAR_SCREEN} ${known.join(' ')}`) }));
    k8s.applyService(manifest('second'));
    await k8s.until(() => k8s.events('second').some(({ message }) => message.includes('[redacted]')));
    const rendered = await metrics.render();
    expect(rendered).toMatch(/_api_request_errors_total\{.*\} [1-9]/);
    expectClean(rendered + JSON.stringify([k8s.events(), k8s.services(), log.mock.calls]), [
      ...known,
      k8s.token,
    ]);
  });
});

test.each(Object.keys(ECHOES))('no command shows a token that Kubernetes repeats: %s', async (form) => {
  const { k8s, run } = await world();
  k8s.intercept(() => ({ type: 'reply', ...ECHOES[form](`${CLEAR_SCREEN} Bearer ${k8s.token}`) }));
  for (const [command, ...args] of COMMANDS) {
    const { code, stdout, stderr } = await run(command, ...args, '-v=4');
    expect(code).toBe(1);
    expect(stdout + stderr).toMatch(/\[redacted\]|cut short/);
    expectClean(stdout + stderr, [k8s.token]);
  }
});

test.each(['octavia', 'cloudstack'] as const)(
  "on %s, doctor never shows a password in the cloud's address",
  async (name) => {
    const { cloud, write, flags } = await world(name);
    const config = cloud.cloudConfig.replaceAll('://127', '://me:hunter2@127');
    expect(config).toContain('hunter2');
    await write('cloud.conf', config);
    const { stdout, stderr } = await fairlead(['doctor', ...flags, '-v=4'], { env: cloud.env });
    expect(stdout).toContain('config');
    expectClean(stdout + stderr, ['hunter2']);
  },
);
