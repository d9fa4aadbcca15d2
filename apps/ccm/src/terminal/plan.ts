import type { FieldChange, Notice, Step } from '@fairlead/core';
import { listSome } from '@fairlead/core/internal';
import type { PlanReport, Problem, ServicePlan } from '@fairlead/operations';
import { fixLines, problemLines } from './problem.ts';
import { bold, count, dim, green, indent, red, yellow } from './style.ts';

const SIGNS = { create: () => green('+'), update: () => yellow('~'), delete: () => red('-') };

/** The verdicts first, then what needs a decision, most urgent first. Only `detailed` shows what adoption tags. */
export function planLines(report: PlanReport, detailed: boolean): string[] {
  const { services, skipped, estateError, cloudErrors, reinstallRisks } = report;
  const isShown = ({ verdict }: ServicePlan) =>
    verdict !== 'unchanged' && (detailed || verdict !== 'adopted');
  const shown = services.filter(isShown).sort((a, b) => urgency(b) - urgency(a));
  // A deferred difference is among the risks.
  const remarks = services.flatMap(({ service, notices }) =>
    notices
      .filter(({ level, reason }) => level !== 'refusal' && reason !== 'AdoptedDifference')
      .map((notice) => ({ service, message: noticeLine(notice) })),
  );
  const paragraphs = [
    [headline(services)],
    section('The controller would not start', estateError ? problemLines(estateError) : []),
    section('The cloud is not ready for new load balancers', cloudErrors.flatMap(problemLines)),
    ...shown.map((plan) => serviceLines(plan, detailed)),
    section('Worth knowing', groupedLines(remarks)),
    section('At the next reinstall', groupedLines(reinstallRisks)),
    skipped.length > 0 ? [dim(`Skipped, for their type or class: ${listSome(skipped)}`)] : [],
    totals(report),
  ];
  return paragraphs
    .filter((lines) => lines.length > 0)
    .flatMap((lines, at) => (at > 0 ? ['', ...lines] : lines));
}

const section = (title: string, lines: string[]) => (lines.length > 0 ? [bold(title), ...indent(lines)] : []);

function urgency({ verdict, steps }: ServicePlan): number {
  if (verdict === 'refused') return 3;
  if (steps.some((step) => step.breaksTraffic || step.releases)) return 2;
  return Number(verdict === 'changed');
}

function headline(services: ServicePlan[]): string {
  const having = (wanted: ServicePlan['verdict']) =>
    services.filter(({ verdict }) => verdict === wanted).length;
  if (having('unchanged') === services.length) return `No change for ${count(services.length, 'Service')}.`;
  const parts = [
    having('adopted') > 0 && green(`${having('adopted')} adopted unchanged`),
    having('unchanged') > 0 && `${having('unchanged')} with no change`,
    having('changed') > 0 && yellow(`${having('changed')} to change`),
    having('refused') > 0 && red(`${having('refused')} refused`),
  ];
  return `${count(services.length, 'Service')}: ${parts.filter(Boolean).join(', ')}.`;
}

function totals({ services, summary }: PlanReport): string[] {
  const changed = services.filter(({ steps }) => steps.length > 0);
  const onlyTags = changed.every(({ verdict }) => verdict === 'adopted');
  const sentences = [
    changed.length > 0 &&
      (onlyTags
        ? 'Only tags would be written.'
        : `In all: ${summary.create} to create, ${summary.update} to update, ${summary.delete} to delete.`),
    summary.takeovers > 0 && yellow(`${count(summary.takeovers, 'step')} would take something over.`),
    summary.releases > 0 && red(`${count(summary.releases, 'step')} would release an address for good.`),
    summary.breaksTraffic > 0 && red(`${count(summary.breaksTraffic, 'step')} would break traffic.`),
    summary.errors > 0 && red(`${count(summary.errors, 'error')}.`),
  ].filter(Boolean);
  return sentences.length > 0 ? [sentences.join(' ')] : [];
}

/** Says each thing once, after the Services that it is true of. */
function groupedLines(remarks: (Problem & { service?: string | undefined })[]): string[] {
  return [...Map.groupBy(remarks, ({ message, fix }) => `${message} ${fix}`).values()].flatMap((alike) => {
    const names = listSome(alike.flatMap(({ service }) => service ?? []));
    return [[names, alike[0]?.message].filter(Boolean).join(': '), ...fixLines(alike[0]?.fix)];
  });
}

function serviceLines(plan: ServicePlan, detailed: boolean): string[] {
  const { service, goal, addresses, steps, notices, error, adopts } = plan;
  const title = [bold(service), ...addresses, ...(goal === 'absent' ? ['(its load balancer is to go)'] : [])];
  const isPlainMark = (step: Step) => !detailed && step.onlyMarks && adopts;
  const body = [
    ...notices.filter(({ level }) => level === 'refusal').map(noticeLine),
    ...(error ? problemLines(error) : []),
    ...(steps.some(isPlainMark) ? [dim('~ adopt, which writes only tags')] : []),
    ...steps
      .filter((step) => !isPlainMark(step))
      .flatMap((step) =>
        stepLines(!detailed && step.onlyMarks && step.takesOverFrom ? { ...step, changes: [] } : step),
      ),
  ];
  return [title.join('  '), ...indent(body)];
}

function stepLines({
  action,
  summary,
  breaksTraffic,
  releases,
  takesOverFrom,
  changes = [],
}: Step): string[] {
  const flags = [
    takesOverFrom && yellow(`TAKES OVER from ${takesOverFrom}`),
    releases && red(`RELEASES ${releases}`),
    breaksTraffic && red(bold('BREAKS TRAFFIC')),
  ];
  return [
    [`${SIGNS[action]()} ${summary}`, ...flags.filter(Boolean)].join('  '),
    ...changes.map((change) => `    ${changeLine(change, action)}`),
  ];
}

function changeLine({ field, from, to }: FieldChange, action: Step['action']): string {
  const show = (value: unknown) => (value == null ? 'none' : JSON.stringify(value));
  if (action === 'create' && from == null) return `${dim(`${field}:`)} ${show(to)}`;
  return `${dim(`${field}:`)} ${show(from)} → ${show(to)}`;
}

function noticeLine({ level, message }: Notice): string {
  return `${{ info: dim('note:'), warning: yellow('warning:'), refusal: red('refused:') }[level]} ${message}`;
}
