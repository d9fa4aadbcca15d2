import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { run } from '../support/rigs.ts';
import { ALERTS } from './monitoring.ts';
import { prometheusTool } from './tools.ts';

const WEB = 'namespace="shop",name="web"';

/** Each with its values on a healthy controller, and on a faulty one. */
const SERIES: [metric: string, labels: string, healthy: string, faulty: string][] = [
  ['leader_election_master_status', '', '1x120', '0x120'],
  ['fairlead_service_ready', `${WEB},status="True",reason="Ready"`, '1x120', '_x120'],
  // A reason that changes must not start the wait again.
  ['fairlead_service_ready', `${WEB},status="False",reason="Timeout"`, '_x120', '0x114 stale'],
  ['fairlead_service_ready', `${WEB},status="False",reason="Failed"`, '_x120', '_x115 0x5'],
  ['fairlead_service_ready', 'name="old",status="False",reason="LoadBalancerMoved"', '0x120', '0x120'],
  ['fairlead_service_members', `${WEB},state="up"`, '1x120', '0x120'],
  ['fairlead_service_members', `${WEB},state="down"`, '2x120', '3x120'],
  ['fairlead_quota_headroom', 'resource="floating IPs"', '20x120', '2x120'],
  ['fairlead_quota_limit', 'resource="floating IPs"', '50x120', '50x120'],
  ['azure_api_requests_total', '', '0+10x120', '0+10x120'],
  ['azure_api_request_errors_total', '', '0+1x120', '0+9x120'],
  ['workqueue_longest_running_processor_seconds', '', '90x120', '0+60x120'],
  ['fairlead_drift_repairs_total', '', '3x120', '0+1x120'],
  ['fairlead_node_deletions_held', '', '0x120', '4x120'],
];

const seriesOf = (cluster: string, isFaulty: boolean) =>
  SERIES.map(([metric, labels, healthy, faulty]) => ({
    series: `${metric}{${['job="fairlead"', cluster && `cluster="${cluster}"`, labels].filter(Boolean).join()}}`,
    values: isFaulty ? faulty : healthy,
  }));

test('each alert fires on its fault, names its cluster and Service, and is quiet on a healthy controller', async () => {
  const alerts = parse(await readFile(ALERTS, 'utf8')).groups[0].rules.length;
  const firing = (labels: string, value: number) => ({
    expr: `count(ALERTS{alertstate="firing"${labels}}) or vector(0)`,
    eval_time: '2h',
    exp_samples: [{ labels: '{}', value }],
  });
  const tests = [
    { input_series: seriesOf('', false), promql_expr_test: [firing('', 0)] },
    { input_series: seriesOf('', true), promql_expr_test: [firing('', alerts), firing(`,${WEB}`, 2)] },
    {
      input_series: [...seriesOf('blue', false), ...seriesOf('green', true)],
      promql_expr_test: [firing('', alerts), firing(',cluster="green"', alerts)],
    },
  ].map((one) => ({ interval: '1m', ...one }));
  const folder = await mkdtemp(join(tmpdir(), 'fairlead-alerts-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  await writeFile(join(folder, 'tests.json'), JSON.stringify({ rule_files: [ALERTS], tests }));
  const { stdout } = await run(await prometheusTool('promtool'), [
    'test',
    'rules',
    join(folder, 'tests.json'),
  ]);
  expect(stdout).toContain('SUCCESS');
});
