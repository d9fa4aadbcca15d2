import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { freePorts } from '../support/ports.ts';
import { startProgram } from '../support/program.ts';
import { CHART, prometheusTool } from './tools.ts';

export const ALERTS = join(CHART, 'files/alerts.yaml');
const DASHBOARD = join(CHART, 'files/dashboard.json');

/** Each query that must give data, with the labels that its legend shows. Of an alert, each selector. */
export async function shippedQueries(): Promise<{ expr: string; labels: string[] }[]> {
  const selectors = (await readFile(ALERTS, 'utf8')).match(/\w*\{[^{}]*job="fairlead"[^{}]*\}/g) ?? [];
  const { panels } = JSON.parse(await readFile(DASHBOARD, 'utf8'));
  return [...selectors.map((expr) => ({ expr })), ...panels.flatMap((panel: any) => panel.targets)].map(
    ({ expr, legendFormat = '' }) => ({
      expr: expr.replaceAll('$__rate_interval', '5m').replaceAll('$cluster', '.*'),
      // Only a Prometheus that serves several clusters has this label.
      labels: (legendFormat.match(/(?<=\{\{)\w+/g) ?? []).filter((label: string) => label !== 'cluster'),
    }),
  );
}

/** A real Prometheus with the alert rules, and a job for each of these loopback ports. */
export async function startPrometheus(folder: string, token: string, ports: Record<string, number>) {
  const scrape_configs = Object.entries(ports).map(([job_name, port]) => ({
    job_name,
    scheme: 'https',
    tls_config: { insecure_skip_verify: true },
    authorization: { credentials: token },
    static_configs: [{ targets: [`127.0.0.1:${port}`] }],
  }));
  const config = join(folder, 'prometheus.json');
  await writeFile(
    config,
    JSON.stringify({ global: { scrape_interval: '1s' }, rule_files: [ALERTS], scrape_configs }),
  );
  const address = `127.0.0.1:${await freePorts()}`;
  const program = startProgram([
    await prometheusTool('prometheus'),
    `--config.file=${config}`,
    `--storage.tsdb.path=${join(folder, 'data')}`,
    `--web.listen-address=${address}`,
  ]);
  return {
    stop: program.stop,
    /** The labels of each series that the query gives for this job. */
    async query(job: string, expr: string): Promise<Record<string, string>[]> {
      const query = new URLSearchParams({ query: expr.replaceAll('job="fairlead"', `job="${job}"`) });
      const reply: any = await (await fetch(`http://${address}/api/v1/query?${query}`)).json();
      if (reply.error) throw new Error(`${expr}: ${reply.error}`);
      return reply.data.result.map((series: any) => series.metric);
    },
  };
}
