import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { text as readText } from 'node:stream/consumers';
import { nodeSchema } from '@fairlead/controller';
import { configError, readConfigFile, type Node } from '@fairlead/core';
import { checkYamlShape, closest, parseJson, serviceKey } from '@fairlead/core/internal';
import * as z from 'zod';

const MAX_MANIFEST_BYTES = 32 * 2 ** 20;
const LARGE_JSON_CHARS = 2 ** 18;
/** As for YAML, whose parser then names the cause. */
const MAX_DEPTH = 100;
const STDIN = 'standard input';

const text = z.string({
  error: ({ input }) => (input === undefined ? 'is missing' : 'must be text; put it in quotes'),
});
const label = text.regex(
  /^[a-z\d]([-a-z\d]{0,61}[a-z\d])?$/,
  'must be up to 63 lower-case letters, digits and dashes',
);
const portNumber = z.int({ error: 'must be a number from 1 to 65535' }).min(1).max(65535);
/** Zero asks the API server to choose. */
const nodePort = z
  .union([z.literal(0), portNumber], { error: 'must be a number from 1 to 65535' })
  .optional();
const strings = z.record(z.string(), text).optional();

/** kubectl refuses a misspelt or misplaced field. Reading on would show a plan without, say, its source ranges. */
function mapping<Shape extends z.ZodRawShape>(shape: Shape, unread: string) {
  const known = [...Object.keys(shape), ...unread.split(' ')];
  return z.preprocess(
    (value, context) => {
      for (const key of Object.keys(isRecord(value) ? value : {}).filter((key) => !known.includes(key))) {
        const guess = closest(key, known);
        const message = guess
          ? `is not a field; did you mean ${guess}?`
          : 'is not a field here; check its indentation';
        context.addIssue({ code: 'custom', path: [key], message });
      }
      return value;
    },
    z.object(shape, { error: ({ input }) => (input === undefined ? 'is missing' : 'must be a mapping') }),
  );
}

const portSchema = mapping(
  {
    port: portNumber,
    name: text.optional(),
    protocol: z.enum(['TCP', 'UDP', 'SCTP']).default('TCP'),
    nodePort,
    appProtocol: text.optional(),
  },
  'targetPort',
);

const serviceSchema = mapping(
  {
    metadata: mapping(
      {
        name: label,
        namespace: label.optional(),
        uid: text.optional(),
        labels: strings,
        annotations: strings,
      },
      'generateName selfLink resourceVersion generation creationTimestamp deletionTimestamp deletionGracePeriodSeconds ownerReferences finalizers managedFields clusterName',
    ),
    spec: mapping(
      {
        type: z.enum(['ClusterIP', 'NodePort', 'LoadBalancer', 'ExternalName']).default('ClusterIP'),
        ports: z.array(portSchema).optional(),
        ipFamilies: z.array(z.enum(['IPv4', 'IPv6'])).optional(),
        ipFamilyPolicy: z.enum(['SingleStack', 'PreferDualStack', 'RequireDualStack']).optional(),
        sessionAffinity: z.enum(['None', 'ClientIP']).optional(),
        externalTrafficPolicy: z.enum(['Cluster', 'Local']).optional(),
        healthCheckNodePort: nodePort,
        allocateLoadBalancerNodePorts: z.boolean().optional(),
        loadBalancerIP: text.optional(),
        loadBalancerClass: text.optional(),
        loadBalancerSourceRanges: z.array(text).optional(),
      },
      'selector clusterIP clusterIPs externalIPs externalName internalTrafficPolicy publishNotReadyAddresses sessionAffinityConfig trafficDistribution topologyKeys',
    ),
    status: z
      .object({
        loadBalancer: z
          .object({
            ingress: z.array(z.object({ ip: text.optional(), hostname: text.optional() })).optional(),
          })
          .optional(),
      })
      .optional(),
  },
  'apiVersion kind',
);

/** A Service as a person wrote it: it may lack what the API server fills in. */
export type ServiceManifest = z.infer<typeof serviceSchema> & {
  /** Without defaults, and with its nulls: to a live Service, an absent field and a null one differ. */
  written?: unknown;
};

export interface Manifests {
  services: ServiceManifest[];
  nodes: Node[];
}

/**
 * Reads Services and Nodes from YAML or JSON, as `kubectl apply -f` would: files, folders, or `-` for
 * standard input. Other kinds are passed over, and a later object replaces its namesake. `namespace` is for
 * the Services that name none.
 */
export async function readManifests(paths: readonly string[], namespace = 'default'): Promise<Manifests> {
  const found: Manifests = { services: [], nodes: [] };
  for (const file of (await Promise.all(paths.map(filesAt))).flat()) {
    const source = await (file === '-' ? readStandardInput() : readConfigFile(file, MAX_MANIFEST_BYTES));
    await collect(source.replace(/\r\n?/g, '\n'), file === '-' ? STDIN : file, found);
  }
  for (const { metadata } of found.services) metadata.namespace ??= namespace;
  const lastOfEach = <T extends { metadata: Node['metadata'] }>(objects: T[]) => [
    ...new Map(objects.map((object) => [serviceKey(object.metadata), object])).values(),
  ];
  return { services: lastOfEach(found.services), nodes: lastOfEach(found.nodes) };
}

async function filesAt(path: string): Promise<string[]> {
  if (path === '-') return [path];
  const names = await readdir(path).catch(() => undefined);
  return (
    names
      ?.filter((name) => /\.(ya?ml|json)$/i.test(name))
      .sort()
      .map((name) => join(path, name)) ?? [path]
  );
}

function readStandardInput(): Promise<string> {
  let size = 0;
  return readText(
    process.stdin.map((chunk: Buffer) => {
      if ((size += chunk.length) <= MAX_MANIFEST_BYTES) return chunk;
      throw configError(STDIN, undefined, `is larger than ${MAX_MANIFEST_BYTES / 2 ** 20} MiB`);
    }),
  );
}

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

type Path = PropertyKey[];

/** Kubernetes reads a null as an absent field. */
function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isRecord(value)) return value;
  const present = Object.entries(value).filter(([, item]) => item !== null);
  return Object.fromEntries(present.map(([key, item]) => [key, withoutNulls(item)]));
}

/** A reviver has the parser walk its result, and so fail on an alias that holds itself. */
const walked = (_: unknown, value: unknown) => value;

/** A whole cluster's Nodes, as kubectl saves them, would take the YAML parser gigabytes. */
function parseLargeJson(source: string): unknown {
  return source.length > LARGE_JSON_CHARS ? parseJson(source, MAX_DEPTH) : undefined;
}

async function collect(source: string, file: string, found: Manifests): Promise<void> {
  const json = parseLargeJson(source);
  if (json === undefined) return collectYaml(source, file, found);
  visit(json, [], undefined, found, (path, cause) => {
    throw configError(file, undefined, `${cause} (at ${path.join('.') || 'the top'})`);
  });
}

/** The parser's own messages are not shown: they quote the file, which can hold Secrets. */
async function collectYaml(source: string, file: string, found: Manifests): Promise<void> {
  await checkYamlShape(source, file);
  const { Composer, isNode, LineCounter, Parser } = await import('yaml');
  const lineCounter = new LineCounter();
  const failAt = (offset: number, cause: string) =>
    configError(file, lineCounter.linePos(offset).line, cause);

  const tokens = new Parser(lineCounter.addNewLine).parse(source);
  for (const document of new Composer({ merge: true, logLevel: 'error' }).compose(tokens)) {
    const [error] = document.errors;
    if (error)
      throw failAt(error.pos[0], `this is not valid YAML (${error.code.toLowerCase().replaceAll('_', ' ')})`);
    const fail = (path: Path, cause: string): never => {
      const nearest = [...path.keys(), path.length]
        .map((end) => document.getIn(path.slice(0, end), true))
        .findLast(isNode);
      throw failAt(nearest?.range?.[0] ?? document.range[0], cause);
    };
    let content: unknown;
    try {
      content = document.toJS({ reviver: walked });
    } catch {
      fail([], 'this document has an alias that is undefined, or expands too far');
    }
    if (content != null) visit(content, [], undefined, found, fail);
  }
}

function visit(
  object: unknown,
  at: Path,
  impliedKind: string | undefined,
  found: Manifests,
  fail: (path: Path, cause: string) => never,
): void {
  if (Array.isArray(object))
    return object.forEach((item, index) => visit(item, [...at, index], impliedKind, found, fail));
  const { kind = impliedKind, apiVersion = 'v1', items } = isRecord(object) ? object : {};
  if (typeof kind !== 'string') return fail(at, 'this is not a Kubernetes object: it has no kind');
  // Other groups have a kind called Service too.
  if (String(apiVersion).includes('/')) return;
  if (!/^(?![A-Z]+$)[A-Z][A-Za-z\d]*$/.test(kind))
    return fail([...at, 'kind'], `"${kind}" is not a kind, such as Service`);
  if (kind.endsWith('List'))
    return visit(items ?? [], [...at, 'items'], kind.slice(0, -'List'.length) || undefined, found, fail);

  const parse = <T>(schema: z.ZodType<T>): T => {
    const result = schema.safeParse(withoutNulls(object));
    if (result.success) return result.data;
    const { path = [], message = '' } = result.error.issues[0] ?? {};
    return fail([...at, ...path], `${kind} ${path.join('.')}: ${message}`);
  };
  if (kind === 'Service') found.services.push({ ...parse(serviceSchema), written: object });
  else if (kind === 'Node') found.nodes.push(parse(nodeSchema));
}
