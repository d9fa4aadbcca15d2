import { describe, expect, test } from 'vitest';
import { replay } from './stored/replay.ts';
import { addressOf, CLOUDS, edit, ELSEWHERE, NEUTRON, setUp } from './support.ts';

describe.each(CLOUDS)('what release 14a2f9b built on %s', (name, cloud) => {
  async function restore() {
    const tools = await setUp({ ...cloud, nodes: 2, openDefaultGroup: true });
    const { sim } = tools;
    const groups = sim.state.securityGroups.where('project_id', sim.ids.project);
    const ids = { ...sim.ids, defaultGroup: groups.find((group) => group.name === 'default')!.id };
    const services = await replay(name.replaceAll(' ', '-').toLowerCase(), ids, (method, path, body) =>
      sim.call(method, NEUTRON + path, body),
    );
    /** The addresses that must outlive their Services: one is kept, and two may be a user's. */
    const lasting = ['kept', 'adopted', 'adopted-local'].map((key) => addressOf(services[key])).sort();
    const left = () => sim.resources().map(({ state }: any) => state.floating_ip_address);
    return { ...tools, services, lasting, left };
  }

  test('is served at the same addresses, follows its nodes, and is deleted', async () => {
    const { sim, v1, services, ensure, remove, reach, lasting, left } = await restore();
    sim.addNode();
    const served = [];
    for (const [key, old] of Object.entries(services)) {
      const service = await ensure(old);
      expect(addressOf(service)).toBe(addressOf(old));
      expect(reach(service, 80, key === 'internal' ? '10.0.0.1' : undefined)).toHaveLength(3);
      expect(service.applied.filter((step) => step.breaksTraffic || step.action === 'delete')).toEqual([]);
      expect((await ensure(service)).applied).toEqual([]);
      served.push(service);
    }
    expect(reach(services.web, 80, ELSEWHERE)).toHaveLength(v1 ? 3 : 0);
    for (const service of served) await remove(service);
    expect(left().sort()).toEqual(lasting);
  });

  test('is deleted without a pass before', async () => {
    const { services, remove, lasting, left } = await restore();
    for (const service of Object.values(services)) await remove(service);
    expect(left().sort()).toEqual(lasting);
  });

  test('keeps what adoption left as it was, until that field is edited', async () => {
    const { services, ensure } = await restore();
    const [adopted, local] = [await ensure(services.adopted), await ensure(services['adopted-local'])];
    expect([adopted.applied, local.applied]).toEqual([[], []]);
    expect([adopted.notices.length, local.notices.length]).toEqual([3, 2]);
    expect((await ensure(edit(adopted, { sessionAffinity: 'None' }))).notices).toHaveLength(2);
  });
});
