import { once } from 'node:events';
import { createServer } from 'node:http';
import * as azure from '@fairlead/azure-nsg';
import * as cloudstack from '@fairlead/cloudstack';
import { FairleadError, type Setting } from '@fairlead/core';
import { commonAnnotations } from '@fairlead/core/internal';
import * as octavia from '@fairlead/octavia';
import * as lbaas from '@fairlead/openstack-lbaas';
import { connectTo, testService, withOutcome } from '@fairlead/simulator';
import * as fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { providers } from '../src/providers/index.ts';
import { SIMULATOR_NAMES, simulators } from '../src/simulators.ts';

const declared = (...tables: object[]): Setting[] =>
  [commonAnnotations, ...tables].flatMap((table) => Object.values(table));
const ANNOTATIONS = {
  octavia: declared(octavia.annotations),
  'lbaas-v2': declared(lbaas.annotations),
  'lbaas-v1': declared(lbaas.annotations),
  cloudstack: declared(cloudstack.annotations),
  azure: declared(azure.annotations, azure.portAnnotations, azure.refusedAnnotations),
};

const pieces = (...parts: string[]) =>
  fc
    .array(fc.oneof(fc.constantFrom(...parts), fc.string({ unit: 'binary', maxLength: 2 })), { maxLength: 8 })
    .map((all) => all.join(''));

/** Undefined if the type refuses the text, which it must do with one short line. */
function parse({ type, key }: Setting, text: string) {
  try {
    return { value: type.parse(text) };
  } catch (error) {
    expect(error, key).toBeInstanceOf(FairleadError);
    expect(error.message, key).toMatch(/^\P{Cc}{1,300}$/u);
    return undefined;
  }
}

describe("every backend's annotations give a value or a clear error", () => {
  const all = [...new Set(Object.values(ANNOTATIONS).flat())];

  test('for any text', () => {
    const texts = pieces(...',= ./:-%\n\x1b', 'a', '1', 'true', '10.0.0.0', '::', '__proto__', '\ud800');
    fc.assert(
      fc.property(fc.constantFrom(...all), texts, (setting, text) => {
        expect(parse(setting, text)?.value).not.toBeNaN();
      }),
      { numRuns: 5000 },
    );
  });

  test.each(['a', '1', ' ', ',', '.', 'a-', 'a=b,'])('for the most of %j that Kubernetes stores', (unit) => {
    const text = `a${unit.repeat(2 ** 18 / unit.length)}!`;
    for (const setting of new Map(all.map((each) => [each.type.name, each])).values())
      expect(parse(setting, text)?.value).not.toBeNaN();
  });
});

/** A backend on its simulator, and every request whose address was steered by a planted text. */
async function watched(name: keyof typeof simulators) {
  const simulator = await simulators[name]({});
  const cloud = await connectTo(simulator, await providers[simulator.provider]());
  const steered: string[] = [];
  const elsewhere = createServer((request, response) => response.end(String(steered.push(request.url!))));
  await once(elsewhere.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(async () => {
    elsewhere.close().closeAllConnections();
    await cloud.close();
    await simulator.close();
  });
  simulator.intercept(({ path }) => {
    const { pathname, searchParams } = new URL(path, simulator.url);
    const keys = [...searchParams.keys()].join();
    if (keys.includes('planted') || /\/planted(\/|$)|\/cut$/.test(pathname)) steered.push(path);
    return undefined;
  });
  return { simulator, cloud, steered, elsewhere: `http://127.0.0.1:${(elsewhere.address() as any).port}` };
}

const clearError = (error: unknown) => void expect(error).toBeInstanceOf(FairleadError);
const STEERING = ['x/../planted', 'x?planted=1&planted=2', 'cut#x', '..', '%2e%2e', 'x\\..\\planted'];

describe.each(SIMULATOR_NAMES)('on %s', { timeout: 120_000 }, (name) => {
  test("an annotation's text steers no request, matches no stranger and leaves nothing", async () => {
    const { simulator, cloud, steered, elsewhere } = await watched(name);
    simulator.meddle.addStrangers(2);
    const before = simulator.resources();
    const texts = [...STEERING, '.*', '%', "(['\x1b[2J\ud800", 'a=b,c=&planted', `${elsewhere}/v1/secrets/a`];
    const services = ANNOTATIONS[name].flatMap((setting) =>
      texts
        .filter((text) => parse(setting, text))
        .map((text) => ({ [setting.key.replace('<port>', '80')]: text })),
    );
    await Promise.all(
      services.map(async (annotations, index) => {
        const ports = [{ protocol: 'TCP', port: 80, nodePort: 30_000 + index }];
        const service = testService(`s${index}`, { ports }, { annotations });
        const outcome = await cloud
          .loadBalancer!.ensureLoadBalancer(service, simulator.nodes())
          .catch(clearError);
        await cloud.loadBalancer!.ensureLoadBalancerDeleted(
          outcome ? withOutcome(service, outcome) : service,
        );
      }),
    );
    await simulator.settled();
    expect(steered).toEqual([]);
    expect(simulator.resources()).toEqual(before);
  });

  test('any provider id gives an answer or a clear error, and steers no request', async () => {
    const { simulator, cloud, steered } = await watched(name);
    const [node] = simulator.nodes();
    const segments = node.spec!.providerID!.split('/');
    const ask = async (providerID: string) => {
      const edited = { ...node, spec: { providerID } };
      await Promise.all([
        cloud.instances!.instanceExists(edited).catch(clearError),
        cloud.instances!.instanceMetadata(edited).catch(clearError),
      ]);
    };
    const askAround = async (text: string) =>
      void (await Promise.all(segments.map((_, at) => ask(segments.with(at, text).join('/')))));
    await Promise.all(STEERING.map(askAround));
    await fc.assert(fc.asyncProperty(pieces('/', ':', '%', '\n', ...segments), askAround), { numRuns: 15 });
    expect(steered).toEqual([]);
  });
});
