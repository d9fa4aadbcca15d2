import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { run } from '../support/rigs.ts';
import { ALERTS } from './monitoring.ts';
import { prometheusTool } from './tools.ts';

test('each alert fires on its fault, and none on a healthy controller', async () => {
  const series: Record<string, [healthy: string, faulty: string]> = {
    'leader_election_master_status{job="fairlead"}': ['1x120', '0x120'],
    'fairlead_services{job="fairlead",ready="True"}': ['9x120', '7x120'],
    'fairlead_services{job="fairlead",ready="False"}': ['0x120', '2x120'],
    'azure_api_requests_total{job="fairlead"}': ['0+10x120', '0+10x120'],
    'azure_api_request_errors_total{job="fairlead"}': ['0+1x120', '0+9x120'],
    'workqueue_longest_running_processor_seconds{job="fairlead"}': ['90x120', '0+60x120'],
    'fairlead_drift_repairs_total{job="fairlead"}': ['3x120', '0+1x120'],
    'fairlead_node_deletions_held{job="fairlead"}': ['0x120', '4x120'],
  };
  const alerts = parse(await readFile(ALERTS, 'utf8')).groups[0].rules.length;
  const expr = 'count(ALERTS{alertstate="firing"}) or vector(0)';
  const tests = [0, alerts].map((value, column) => ({
    interval: '1m',
    input_series: Object.entries(series).map(([name, values]) => ({ series: name, values: values[column] })),
    promql_expr_test: [{ expr, eval_time: '2h', exp_samples: [{ labels: '{}', value }] }],
  }));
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
