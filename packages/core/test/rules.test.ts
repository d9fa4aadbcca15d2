import * as core from '@fairlead/core';
import * as internal from '@fairlead/core/internal';
import { testNode } from '@fairlead/simulator';
import { describe, expect, test } from 'vitest';

const me = { uid: 'me', namespace: 'shop', name: 'web' };
const owner: any = {
  nodes: [{ node: { metadata: { name: 'a' } }, state: 'active' }],
  ...me,
  cluster: { name: 'kubernetes', id: 'here', adoptFrom: ['blue'] },
  goal: 'present',
  services: [{ metadata: { ...me, uid: 'later' }, spec: {} }],
};
const MARKS = {
  mine: { ...me, clusterId: 'here' },
  renamed: { ...me, clusterId: 'old-id' },
  earlier: { ...me, uid: 'earlier', clusterId: 'here' },
  later: { ...me, uid: 'later', clusterId: 'here' },
  blue: { ...me, uid: 'b', clusterId: 'blue' },
  red: { ...me, uid: 'r', clusterId: 'red' },
  sibling: { ...me, uid: 's', name: 'api', clusterId: 'here' },
  stranger: { ...me, uid: 'x', name: 'api', clusterId: 'blue' },
};
const marked = (names: string, more = {}): any => ({
  id: 'lb',
  label: names,
  marks: names.split(' ').flatMap((name) => MARKS[name] ?? []),
  ...more,
});

describe('ownership', () => {
  test.for<[string, object, string, string]>([
    // The marks, other evidence, and the verdicts for a Service that is there and one that is deleted.
    ['mine', {}, 'ours', 'ours'],
    ['renamed', {}, 'ours', 'ours'],
    ['renamed', { takenFromUs: true }, 'foreign', 'foreign'],
    ['mine sibling', {}, 'ours', 'ours'],
    ['earlier', {}, 'inherited', 'foreign'],
    ['earlier', { servesOtherNodes: true }, 'foreign', 'foreign'],
    ['later', { pointedTo: true }, 'foreign', 'foreign'],
    ['blue', {}, 'takenOver', 'foreign'],
    ['blue', { pointedTo: true }, 'takenOver', 'foreign'],
    ['red', { pointedTo: true, requested: true }, 'foreign', 'foreign'],
    ['stranger', { proof: 'uid' }, 'foreign', 'foreign'],
    ['sibling', { requested: true }, 'borrowed', 'borrowed'],
    ['', { proof: 'record' }, 'ours', 'ours'],
    ['', { proof: 'uid' }, 'adopted', 'adopted'],
    ['', { proof: 'name' }, 'foreign', 'foreign'],
    ['', { proof: 'name', pointedTo: true }, 'adopted', 'adopted'],
    ['', { pointedTo: true }, 'foreign', 'foreign'],
  ])('marks "%s" with %o are %s, and %s at deletion', ([marks, more, present, absent]) => {
    const judge = (goal) =>
      core.decideOwnership({ ...owner, goal }, { balancers: [marked(marks, more)], addresses: [] });
    expect([judge('present'), judge('absent')].map(({ balancers }) => balancers[0].ownership)).toEqual([
      present,
      absent,
    ]);
  });

  test.for<[string, string[], any[], string, string]>([
    [
      'both clusters have one',
      ['mine', 'blue'],
      [['blue', { attachedTo: '1' }]],
      'present',
      'ours foreign foreign',
    ],
    ['ours vanished, and blue has one', ['blue'], [['mine', { pointedTo: true }]], 'present', 'foreign ours'],
    [
      'a takeover has reached the address',
      ['blue'],
      [['mine', { attachedTo: '0', pointedTo: true }]],
      'present',
      'takenOver ours',
    ],
    [
      'a deletion follows half a takeover',
      ['mine'],
      [['blue', { attachedTo: '0' }]],
      'absent',
      'ours takenOver',
    ],
    ['red has begun to take ours', ['red'], [['mine', { attachedTo: '0' }]], 'absent', 'foreign foreign'],
    [
      'a successor has begun to inherit',
      ['later'],
      [['mine', { attachedTo: '0' }]],
      'absent',
      'foreign foreign',
    ],
    ['an address was kept for our name', [], [['', { keptFor: MARKS.earlier }]], 'present', 'inherited'],
    [
      'an address was kept for another name',
      [],
      [['', { keptFor: MARKS.sibling, proof: 'uid' }]],
      'present',
      'foreign',
    ],
  ])('when %s', ([, balancers, addresses, goal, verdicts]) => {
    const decided = core.decideOwnership(
      { ...owner, goal },
      {
        balancers: balancers.map((marks, id) => marked(marks, { id: String(id) })),
        addresses: addresses.map(([marks, more]) => marked(marks, { id: 'ip', ...more })),
      },
    );
    expect([...decided.balancers, ...decided.addresses].map(({ ownership }) => ownership).join(' ')).toBe(
      verdicts,
    );
  });

  test('the one that is published serves, and the other is surplus', () => {
    const balancers = [marked('earlier', { id: 'old' }), marked('mine', { id: 'new', pointedTo: true })];
    const { balancer, surplus } = core.decideOwnership(owner, { balancers, addresses: [] });
    expect([balancer, ...surplus].map((one) => one?.evidence.id)).toEqual(['new', 'old']);
  });
});

describe("an address's fate", () => {
  const address = '192.0.2.1';
  const decide = (marks, more, wish, who = owner) =>
    internal.decide(who, {
      balancers: [],
      addresses: [marked(marks, { address, ...more })],
      wish: { pinned: [], keep: false, ...wish },
    }).addresses[0];

  test.for<[string, string, object, object, string, string | undefined]>([
    ['allocated by us', 'mine', {}, {}, 'release', undefined],
    ['allocated for its pin', 'mine', { allocatedForPin: true }, { pinned: [address] }, 'release', undefined],
    ['pinned later', 'mine', {}, { pinned: [address] }, 'keep', 'pinned'],
    ['pinned once', 'mine', { kept: 'pinned' }, {}, 'keep', 'pinned'],
    ['asked for', 'mine', {}, { keep: true }, 'keep', 'annotation'],
    ['asked for at the last pass', 'mine', { kept: 'annotation' }, {}, 'keep', undefined],
    ['inherited as kept', '', { kept: 'annotation', keptFor: MARKS.earlier }, {}, 'keep', 'pinned'],
    ['shared', 'mine sibling', {}, { pinned: [address] }, 'detach', undefined],
    [
      "shared, and kept at another's wish",
      'mine sibling',
      { kept: 'annotation' },
      {},
      'detach',
      'annotation',
    ],
    ['in use by a machine', 'mine', { usedByOthers: true }, {}, 'detach', undefined],
    ['borrowed', '', { requested: true }, { pinned: [address], keep: true }, 'detach', undefined],
  ])('one that is %s', ([, marks, more, wish, fate, keepTag]) => {
    const decided = decide(marks, more, wish);
    expect([decided.fate, decided.tagsInUse['fairlead-keep']]).toEqual([fate, keepTag]);
    expect(decided.tagsAfter['fairlead-kept-for']).toBe(fate === 'keep' ? 'here/shop/web' : undefined);
  });

  test('one that another Service waits for is kept', () => {
    const services = [{ metadata: { uid: 'other', name: 'api' }, spec: { loadBalancerIP: address } }];
    expect(decide('mine', {}, {}, { ...owner, services }).fate).toBe('keep');
  });
});

test.for<[string, string, string, boolean, string[]]>([
  ['at adoption', 'adopted', 'ClientIP', true, ['affinity']],
  ['later, with the same input', 'ours', 'ClientIP', true, ['affinity']],
  ['after a takeover', 'takenOver', 'ClientIP', true, ['affinity']],
  ['after an edit', 'ours', 'None', true, []],
  ['once it no longer differs', 'ours', 'ClientIP', false, []],
])('a difference %s', ([, ownership, affinity, differs, fields]) => {
  const mark = ownership === 'takenOver' ? MARKS.blue : MARKS.mine;
  const record = ownership === 'adopted' ? {} : internal.holdTags(mark, { affinity: 'ClientIP' });
  const table = { affinity: { difference: 'the pool has none', edit: 'spec.sessionAffinity' } };
  const facts = { inputs: { affinity }, differing: differs ? ['affinity'] : [], record };
  const deferred = internal.deferChanges(me, { ownership, ownMarks: [mark] } as any, table, facts);
  expect([deferred.fields, deferred.notices.length]).toEqual([fields, fields.length]);
});

test.for<[string, string]>([
  ['mark', 'narrow members'],
  ['narrow', 'mark members'],
  ['members', 'mark narrow members widen'],
  ['widen', 'mark narrow members widen'],
  ['remove', 'mark narrow members widen'],
])("after one port's %s step fails, what runs for another port is: %s", ([effect, runs]) => {
  const freezes = internal.frozenAfter({
    effect,
    parts: effect === 'widen' || effect === 'members' ? ['TCP:80'] : [],
  } as any);
  const due = ['mark', 'narrow', 'members', 'widen', 'remove'].filter(
    (one) => !core.isFrozen(freezes, { effect: one, parts: ['TCP:443'] } as any),
  );
  expect(due.join(' ')).toBe(runs);
});

describe('members', () => {
  const STATES = {
    active: { state: 'active' },
    joining: { state: 'joining' },
    silent: { state: 'joining', sign: 'silent' },
    ending: { state: 'leaving', sign: 'ending' },
    excluded: { state: 'leaving', sign: 'excluded' },
    off: { state: 'leaving', sign: 'off' },
    unheard: { state: 'active', unheard: true },
  };
  /** Nodes are a, b, c in order. The plan reads as "wanted|leaving|kept|remove", with standbys in capitals. */
  function plan(states: string, current: string, monitor = 'none', pods?: Record<string, string>) {
    const nodes = states
      .split(' ')
      .flatMap((state, at) => (state ? { node: testNode('abc'[at], '10.0.0.1'), ...STATES[state] } : []));
    const silentNodes = () =>
      new Set(nodes.flatMap(({ node, unheard }) => (unheard ? node.metadata.name : [])));
    const endpoints =
      pods &&
      Object.entries(pods).map(([nodeName, state]) => ({
        address: '10.244.0.1',
        nodeName,
        ports: { '': 80 },
        state,
      }));
    const pool = {
      listener: { nodePort: 30080 },
      family: 'IPv4',
      keyOf: (node) => node.metadata.name,
      current: [...current],
      monitor,
    };
    const found = core.planMembers(
      { targetKind: 'nodes', local: Boolean(pods), nodes, endpoints, silentNodes } as any,
      pool as any,
      new Set('k'),
    );
    const keys = (targets) =>
      targets.map(({ key, state }) => (state === 'standby' ? key.toUpperCase() : key)).join('');
    return [keys(found.wanted), keys(found.leaving), found.kept.join(''), found.remove.join('')].join('|');
  }

  test.for<[string, string, string, any, string]>([
    ['active joining joining', 'ab', 'none', undefined, 'ab|||'],
    ['active ending excluded', 'abxk', 'none', undefined, 'a|b|k|x'],
    ['ending ending joining', 'ab', 'none', undefined, 'ab|||'],
    ['off ending excluded', 'a', 'none', undefined, 'b|a||'],
    ['active active silent', 'abc', 'none', undefined, 'ab|c||'],
    ['active active silent', 'abc', 'port', undefined, 'abc|||'],
    ['active active unheard', 'abc', 'none', undefined, 'ab|c||'],
    ['active active unheard', 'abc', 'port', undefined, 'abc|||'],
    ['active silent unheard', 'abc', 'none', undefined, 'abc|||'],
    ['active silent silent', 'abc', 'none', undefined, 'abc|||'],
    ['', 'xy', 'none', undefined, '||xy|'],
    ['active active', 'ab', 'port', { a: 'ready' }, 'a|b||'],
    ['active active', 'ab', 'healthCheck', { a: 'ready' }, 'aB|||'],
    ['active active', 'a', 'port', { a: 'terminating', b: 'ready' }, 'b|a||'],
    ['active active', 'a', 'port', { a: 'terminating', b: 'gated' }, 'a|||'],
    ['ending active', 'a', 'port', { a: 'ready' }, 'a|||'],
    ['ending active', 'a', 'port', { a: 'ready', b: 'ready' }, 'b|a||'],
  ])(
    'nodes "%s" with members "%s", monitor %s and pods %o give %s',
    ([states, current, monitor, pods, wanted]) => {
      expect(plan(states, current, monitor, pods)).toBe(wanted);
    },
  );
});

describe('the absence guard', () => {
  const MINUTE = 60_000;
  const start = () => {
    const clock: any = { time: 0, now: () => clock.time };
    return { clock, guard: new internal.AbsenceGuard(clock) };
  };

  test.for([
    [3, 4, false],
    [4, 4, true],
    [5, 20, false],
    [6, 20, true],
  ] as const)('%i missing of %i are held: %s', ([missing, population, held]) => {
    const { guard } = start();
    for (let key = 0; key < missing; key++) guard.noteMissing(String(key));
    expect(guard.heldForMs('0', population) > 0).toBe(held);
  });

  test('a steady loss is believed in the end', () => {
    const { clock, guard } = start();
    const missing = new Set<string>();
    for (; clock.time < 46 * MINUTE; clock.time += MINUTE) {
      if (clock.time < 30 * MINUTE && clock.time % (2 * MINUTE) === 0) missing.add(String(clock.time));
      for (const key of missing) guard.noteMissing(key);
      for (const key of missing) if (guard.heldForMs(key, 20) === 0) missing.delete(key);
    }
    expect(missing.size).toBe(0);
  });
});

test.for([
  ['healthy', [], 'healthy'],
  ['healthy', ['unknown'], 'healthy'],
  ['unknown', ['healthy', 'pending'], 'pending'],
  ['healthy', ['healthy', 'failed'], 'degraded'],
  ['healthy', ['failed', 'failed'], 'failed'],
  ['failed', ['healthy'], 'failed'],
] as const)('a %s part with children %j is %s', ([own, children, health]) => {
  expect(
    internal.rollUpHealth(
      own,
      children.map((health) => ({ health })),
    ),
  ).toBe(health);
});

test('marks fit strict labels, and come back whole', () => {
  const ref = { uid: '01234567-89ab-cdef-0123-456789abcdef', namespace: 'z'.repeat(63), name: 'wéb.1' };
  const tags = { ...core.markTags({ name: '', id: 'prod.eu_1' }, ref), team: 'as-it-was' };
  const labels = core.toStrictLabels(tags);
  expect(
    Object.entries(labels)
      .flat()
      .filter((text) => !/^[a-z0-9-]{1,63}$/.test(text)),
  ).toEqual([]);
  expect(core.fromStrictLabels(labels)).toEqual(tags);
});

test('a UID that would break a tag is refused', () => {
  expect(() => core.serviceRef({ metadata: { name: 'web', uid: 'a=b' }, spec: {} })).toThrow(
    'cannot be the UID',
  );
});

test('a typed config reads back as it was given', () => {
  const { text, secret, duration, repeated, boolean } = core.values;
  const keys = {
    name: { key: 'name', type: secret },
    wait: { key: 'wait', type: duration },
    nets: { key: 'net', type: repeated(text) },
    on: { key: 'on', type: boolean },
  };
  const schema: any = { sections: { Global: { keys }, Class: { keys, labelled: true } } };
  const Global = { name: ' a "b" \\ #;\n[x]', wait: 1500, nets: ['a', 'b'], on: false };
  const { sections }: any = core.readIni(
    internal.writeIni(schema, { Global, Class: { one: Global } } as any),
    'config',
    schema,
  );
  expect([sections.Global, sections.Class.get('one')]).toEqual([Global, Global]);
  expect(() => internal.writeIni(schema, { Global: { nane: 'x' } } as any)).toThrow('has no "nane"');
});

test.for<[string, number[], number[], object, boolean]>([
  ['a new port', [1], [2], {}, true],
  ['the same port', [1], [1], {}, false],
  ['a pool that has some members on the new port', [1, 2], [2], {}, false],
  ['an empty pool', [], [2], {}, false],
  ['a pool that is emptied', [1], [], {}, false],
  ["a namesake's port", [1], [2], { ownership: 'inherited' }, true],
  ["another cluster's port", [1], [2], { ownership: 'takenOver' }, false],
  ['a restore onto the same nodes', [1], [2], { ownership: 'takenOver', sharesNodes: true }, true],
  ['a move', [1], [2], { recordedMove: { direction: 'from', clusterId: 'blue' } }, false],
])('leaving a node port: %s', ([, from, to, { ownership = 'ours', recordedMove, sharesNodes }, isBreak]) => {
  const change = { from, to, sharesNodes };
  expect(core.leavesNodePort({ cluster: { recordedMove } }, { balancer: { ownership } }, change)).toBe(
    isBreak,
  );
});
