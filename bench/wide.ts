import { cpuSecondsOf, memoryOf } from './arena.ts';
import { throttle } from './bad-days.ts';
import { clouds, openStack, type BenchCloud } from './clouds.ts';
import { until } from './measure.ts';
import type { Race } from './races.ts';

interface Shape {
  services: number;
  ports: number;
  nodes: number;
  strangers: number;
  /** The requests that the cloud takes each second; it answers the rest with 429. */
  perSecond?: number;
}

const SMALL: Shape = { services: 5, ports: 2, nodes: 5, strangers: 0 };

/** Each dimension is run small and ten times larger. */
const SIZES: [label: string, small: number, grow: (size: number) => Partial<Shape>][] = [
  ['Services', 12, (services) => ({ services })],
  ['ports', 4, (ports) => ({ ports })],
  ['members', 50, (nodes) => ({ nodes })],
  ['strangers', 100, (strangers) => ({ strangers })],
  ['Services, throttled', 6, (services) => ({ services, perSecond: 25 })],
];

/** Every interface on one shape, on a quick cloud so that our own cost shows. */
function tour({ services, nodes, strangers, perSecond }: Shape): Race {
  return {
    nodes,
    async run(arena, report) {
      const { simulator } = arena;
      simulator.meddle.addStrangers(strangers);
      simulator.tune({ delayMs: 20 });
      if (perSecond) throttle(arena, perSecond);
      const controller = await arena.start();
      await arena.quiet(500);
      report('create', { ...(await arena.create(services)), peakMiB: memoryOf(controller).peakMiB });
      await controller.stop();
      for (const command of ['plan', 'status', 'list', 'gc', 'doctor']) {
        report(command, await arena.measure(() => arena.command(command)));
      }
      report('start-up', await arena.measureUntilQuiet(() => arena.start(), 1500));
      const node = () => arena.cluster.createNode(simulator.addNode());
      report('add a node', await arena.measure(() => node().then(() => arena.converged())));
      report('delete', await arena.measure(() => arena.cluster.deleteServices()));
    },
  };
}

export function* shapes(
  name: string,
  base: BenchCloud,
): Generator<{ label: string; cloud: BenchCloud; race: Race }> {
  const managed = { ...clouds.octavia, simulate: openStack({ closedNodePorts: true }) };
  for (const [label, small, grow] of SIZES) {
    for (const size of [small, small * 10]) {
      const shape = { ...SMALL, ...grow(size) };
      yield { label: `${size} ${label}`, cloud: { ...base, ports: shape.ports }, race: tour(shape) };
      if (name === 'octavia' && label === 'Services') {
        yield { label: `${size} Services, managed groups`, cloud: managed, race: tour(shape) };
      }
    }
  }
}

/** What one drift sweep costs when nothing has drifted. Upstream has no sweep. */
export const idleSweep: Race = {
  nodes: 50,
  async run(arena, report) {
    const builder = await arena.start();
    await arena.create(100);
    await builder.stop();
    const controller = await arena.start(['--drift-interval=15s']);
    await arena.quiet(2000);
    const [{ requests }, cpu] = [arena.simulator.stats(), cpuSecondsOf(controller)];
    const begun = () => until('a sweep', () => arena.simulator.stats().requests > requests, 60_000);
    const figures = await arena.measureUntilQuiet(begun, 2000);
    report('idle sweep of 100', {
      ...figures,
      seconds: undefined,
      cpuSeconds: cpuSecondsOf(controller) - cpu,
    });
  },
};
