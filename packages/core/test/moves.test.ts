import * as core from '@fairlead/core';
import { testNode } from '@fairlead/simulator';
import { expect, test } from 'vitest';
import { decideMove, readMove } from '../src/rules/moves.ts';

const web = { namespace: 'shop', name: 'web' };
const green = { name: 'kubernetes', id: 'green' };
const clusterFor = (annotations) => readMove({ metadata: { ...web, annotations }, spec: {} }, green);

test.for<[object, string | undefined, number]>([
  [{ 'fairlead/move-from': ' blue\n' }, 'from blue', 0],
  [{ 'fairlead/move-from': 'blue', 'fairlead/move-to': 'blue' }, 'to blue', 0],
  [{ 'fairlead/move-from': 'blue', 'fairlead/move-to': 'green' }, 'from blue', 0],
  [{ 'fairlead/move-from': 'green' }, undefined, 0],
  [{ 'fairlead/move-to': 'blue,red' }, undefined, 1],
  [{ 'fairlead/move-from': 'blue', 'fairlead/move-with-break': 'ture' }, 'from blue', 1],
])('in cluster green, %o is the move "%s" with %i problems', ([annotations, move, count]) => {
  const { cluster, problems } = clusterFor(annotations);
  expect([cluster.move && `${cluster.move.direction} ${cluster.move.clusterId}`, problems.length]).toEqual([
    move,
    count,
  ]);
});

const FROM = { 'fairlead/move-from': 'blue' };
const OFFERED = { ...web, uid: 'b', clusterId: 'blue', move: { direction: 'to', clusterId: 'green' } };
const ARRIVING = { ...web, uid: 'g', clusterId: 'green', move: { direction: 'from', clusterId: 'blue' } };

/** Each member is `key/pool/health`, and the key `new` is green's only node. */
function decide(annotations, mark, members: string[], more = {}) {
  const nodes = [{ node: testNode('new', '10.0.0.9', 'test:///new'), state: 'active' }];
  const mover: any = { ...web, uid: 'g', goal: 'present', nodes, ...clusterFor(annotations), ...more };
  const balancers = [{ id: 'lb', label: 'lb', marks: [mark] }];
  const seen: any = members
    .map((one) => one.split('/'))
    .map(([key, pool, health]) => ({ key, pool, health }));
  const ownerships = core.decideOwnership(mover, { balancers, addresses: [] });
  return decideMove(mover, ownerships, seen, (node) => [node.metadata.name]);
}

test.for<[string[], object, string, string | undefined]>([
  [['old/80'], FROM, 'stay', 'from'],
  [['old/80', 'new/80/pending'], FROM, 'stay', 'from'],
  [['old/80', 'new/80/down'], FROM, 'stay', 'from'],
  [['old/80', 'old/443', 'new/80/up', 'new/443/down'], FROM, 'stay', 'from'],
  [['old/80', 'new/80/up'], FROM, 'go', 'from'],
  [['old/80', 'new/80'], FROM, 'go', 'from'],
  [['old/80', 'new/80/down'], {}, 'stay', 'from'],
  [['old/80', 'new/80/down'], { 'fairlead/move-to': 'blue' }, 'stay', 'to'],
  [['new/80/up'], FROM, 'go', undefined],
])(
  'with the members %j and %o, the old ones %s and the record says %s',
  ([members, annotations, fate, record]) => {
    const decision = decide(annotations, ARRIVING, members);
    expect([decision.keepsFormerMembers ? 'stay' : 'go', decision.record?.direction]).toEqual([fate, record]);
  },
);

test.for<[object, RegExp | undefined]>([
  [{}, undefined],
  [{ endpoints: [{ state: 'ready' }] }, undefined],
  [{ endpoints: [{ state: 'terminating' }, { state: 'gated' }] }, /pod/],
  [{ nodes: [{ state: 'joining' }] }, /node/],
])('an offer that meets %j waits for %s', ([cluster, cause]) => {
  const { halt, takesFrom } = decide(FROM, OFFERED, ['old/80'], cluster);
  expect([halt?.message, takesFrom]).toEqual(
    cause ? [expect.stringMatching(cause), undefined] : [undefined, 'blue'],
  );
});
