import type { SimulatorOptions } from '../cloud.ts';
import type { Engine } from '../engine.ts';
import type {
  AclItem,
  Address,
  AddressRule,
  BalancerRule,
  FirewallRule,
  ForwardingRule,
  Machine,
  Network,
  Owned,
} from './records.ts';
import { ApiError, fail, timestamp, type Parameters } from './wire.ts';

/** What an operator can change while the cloud runs. */
export interface Behaviour {
  /** The `.0` release of each. The default is 4.22. */
  version: '4.17' | '4.18' | '4.22';
  /** The default is a root admin, whom upstream's controller needs. */
  role: 'admin' | 'user';
  /** `default.page.size`. The default is 500. */
  pageSize: number;
  /** `api.throttling.*`. A root admin is exempt. */
  throttle: { max: number; intervalMs: number } | undefined;
  /** `enforce.post.requests.and.timestamps`. */
  enforcePost: boolean;
  /** Commands that the role does not grant. */
  denied: string[];
  /** The router fails each command whose operation name this accepts. */
  routerFails: ((operation: string) => boolean) | undefined;
  /** While this is pending, another request holds the account's lock, and each `associateIpAddress` waits. */
  accountLock: Promise<unknown> | undefined;
}

export interface CloudStackOptions extends SimulatorOptions, Partial<Behaviour> {
  /** The nodes' network. The default is `isolated`. */
  network?: 'isolated' | 'vpc' | undefined;
  /** The cluster lives in a project, not directly in the account. */
  project?: boolean | undefined;
  /** An appliance, which takes UDP, balances in place of the virtual router. */
  appliance?: boolean | undefined;
}

export interface Job {
  jobid: string;
  cmd: string;
  created: string;
  jobstatus: 0 | 1 | 2;
  jobresultcode: number;
  jobresult?: object;
  /** What the request itself stored. */
  jobinstanceid?: string | undefined;
}

/** The part of an asynchronous command that runs after the reply. */
export interface Work {
  /** Of the object that the request itself stored. */
  id?: string;
  /** Changes the database, and gives the commands that the router must then run. */
  start?(): RouterCommand[];
  /** Once the router has run them; gives the job's result. */
  finish?(): object | void;
  /** Instead, if the router failed. */
  undo?(): void;
}

interface RouterCommand {
  networkid: string;
  name: string;
}

export type Commands = Record<string, (world: World, parameters: Parameters) => object>;

const JOB_RECORD_SIZE = 65_535;
const ACCOUNT = 'k8s';
export const OTHER_ACCOUNT = 'other';
export const SYSTEM_ACCOUNT = 'system';

/** The management server's database, and its job queue. */
export class World {
  readonly engine: Engine;
  readonly behaviour: Behaviour;
  readonly zoneId: string;
  readonly publicNetworkId: string;
  readonly projectId: string;
  /** Whose the cluster's things are. */
  readonly owner: string;
  /** Time that has passed in the cloud, and that nobody has waited for. */
  skippedMs = 0;
  readonly networks = new Map<string, Network>();
  readonly machines = new Map<string, Machine>();
  readonly addresses = new Map<string, Address>();
  readonly rules = new Map<string, BalancerRule>();
  readonly firewall = new Map<string, FirewallRule>();
  readonly forwarding = new Map<string, ForwardingRule>();
  readonly aclLists = new Map<string, { id: string; name: string; vpcid?: string | undefined }>();
  readonly aclItems = new Map<string, AclItem>();
  readonly jobs = new Map<string, Job>();
  addressLimit: number | undefined;
  /** While set, the router takes no time, as for what someone did earlier. */
  instant = false;
  readonly #issued = new Set<string>();

  constructor(engine: Engine, options: CloudStackOptions) {
    const { version = '4.22', role = 'admin', pageSize = 500, enforcePost = false, denied = [] } = options;
    const { throttle, routerFails, accountLock } = options;
    this.engine = engine;
    this.behaviour = { version, role, pageSize, enforcePost, denied, throttle, routerFails, accountLock };
    this.zoneId = this.newId();
    this.publicNetworkId = this.newId();
    this.projectId = this.newId();
    this.owner = options.project ? this.projectId : ACCOUNT;
  }

  newId(): string {
    const id = this.engine.random.uuid();
    this.#issued.add(id);
    return id;
  }

  add<T extends Owned>(table: Map<string, T>, fields: Omit<T, keyof Owned> & Partial<Owned>): T {
    const record = { id: this.newId(), owner: this.owner, tags: {}, ...fields } as T;
    table.set(record.id, record);
    return record;
  }

  atLeast(version: Behaviour['version']): boolean {
    return this.behaviour.version >= version;
  }

  /** An id that once existed still passes; one that never did is a bad parameter. */
  checkId<Id extends string | undefined>(id: Id, name = 'id'): Id {
    if (id === undefined || this.#issued.has(id)) return id;
    return fail(
      431,
      `Invalid parameter ${name} value=${id} due to incorrect long value format, or entity does not exist or due to incorrect parameter annotation for the field in api cmd class.`,
    );
  }

  /** A record that the caller may change. */
  find<T extends Owned>(table: Map<string, T>, id: string, what: string): T {
    const record = table.get(this.checkId(id)) ?? fail(431, `Unable to find ${what} ${id}`);
    const foreign = record.owner === OTHER_ACCOUNT && this.behaviour.role !== 'admin' && !this.instant;
    return foreign
      ? fail(531, `Account ${ACCOUNT} does not have permission to operate with resource`)
      : record;
  }

  /** The fields that say whose a record is. */
  ownership({ id, owner, tags }: Owned, resourcetype: string) {
    return {
      id,
      ...(owner === this.projectId ? { projectid: owner, project: 'cluster' } : { account: owner }),
      domain: 'ROOT',
      tags: Object.entries(tags).map(([key, value]) => ({ key, value, resourcetype, resourceid: id })),
    };
  }

  /** What a list may show, narrowed by `id` and `tags`. */
  visible<T extends Owned>(records: Iterable<T>, parameters: Parameters): T[] {
    const [id, project] = [this.checkId(parameters.text('id')), parameters.text('projectid')];
    if (project !== undefined && project !== '-1' && this.checkId(project, 'projectid') !== this.projectId) {
      fail(531, `Account ${ACCOUNT} cannot access project ${project}`);
    }
    const admin = this.behaviour.role === 'admin';
    const all = admin && parameters.flag('listall');
    const shown = (owner: string) =>
      project === undefined
        ? owner === ACCOUNT || (admin && id !== undefined) || (all && owner !== this.projectId)
        : owner === this.projectId;
    const tags = parameters.tags();
    return [...records].filter(
      (record) =>
        (id === undefined || record.id === id) &&
        shown(record.owner) &&
        (tags.length === 0 || tags.some(([key, value]) => record.tags[key] === value)),
    );
  }

  /** Without paging parameters the list is silently cut. */
  page<T>(key: string, records: T[], parameters: Parameters, show: (record: T) => object) {
    const [page, size, most] = [
      parameters.integer('page'),
      parameters.integer('pagesize'),
      this.behaviour.pageSize,
    ];
    if (size !== undefined && size > most)
      fail(431, `Page size can't exceed max allowed page size value: ${most}`);
    if (size === -1 ? page !== undefined : (page === undefined) !== (size === undefined)) {
      fail(431, '"page" and "pagesize" parameters should be specified together');
    }
    const length = size === -1 ? records.length : (size ?? most);
    const items = this.engine.listed(records.slice(((page ?? 1) - 1) * length, (page ?? 1) * length));
    // Only a list that fits one page can be shuffled without losing items.
    const shown = (items.length === records.length ? this.engine.unordered(items) : items).map(show);
    return { count: records.length || undefined, [key]: shown.length > 0 ? shown : undefined };
  }

  timestamp(): string {
    return timestamp(Date.now() + this.skippedMs);
  }

  /** A job that sends the router nothing only writes to the database, and ends at once. */
  job(cmd: string, parameters: Parameters, work: Work): { id: string | undefined; jobid: string } {
    const jobid = this.#jobId(parameters);
    const job: Job = {
      jobid,
      cmd,
      created: this.timestamp(),
      jobstatus: 0,
      jobresultcode: 0,
      jobinstanceid: work.id,
    };
    this.jobs.set(job.jobid, job);
    const guarded = (step: () => void) => {
      try {
        step();
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        const jobresult = { errorcode: error.code, errortext: error.message };
        Object.assign(job, { jobstatus: 2, jobresultcode: error.code, jobresult });
      }
    };
    const end = (commands: RouterCommand[]) => {
      if (commands.some(({ name }) => this.behaviour.routerFails?.(name))) {
        work.undo?.();
        fail(530, `Failed to apply ${cmd}: the router is unavailable`);
      }
      Object.assign(job, { jobresult: work.finish?.() ?? { success: true }, jobstatus: 1 });
    };
    guarded(() => {
      if (parameters.size > JOB_RECORD_SIZE) fail(530, 'MalformedJsonException: Unterminated string');
      const commands = work.start?.() ?? [];
      if (commands.length === 0 || this.instant) return end([]);
      commands.forEach(({ networkid, name }, index) => {
        const router = `router ${this.networks.get(networkid)?.vpcid ?? networkid}`;
        this.engine.operate(
          router,
          name,
          () => index === commands.length - 1 && guarded(() => end(commands)),
        );
      });
    });
    return { id: work.id, jobid };
  }

  /** The caller's choice is checked only after the request has stored its object, which then stays. */
  #jobId(parameters: Parameters): string {
    const id = parameters.text('customjobid') ?? this.newId();
    if (!/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/.test(id))
      fail(431, `UUID: ${id} doesn't follow the UUID format`);
    if (this.jobs.has(id)) fail(431, `UUID: ${id} already exists so can't create/update with custom id`);
    this.#issued.add(id);
    return id;
  }
}

/** The API has its own word for a rule that is revoked. */
export const shownState = ({ state }: AddressRule) => (state === 'Revoke' ? 'Deleting' : state);

/** Whether a record passes an optional filter. */
export const matches = <T>(filter: T | undefined, value: T | undefined) =>
  filter === undefined || filter === value;

/** SQL's `LIKE %keyword%`. */
export function like(keyword: string | undefined): (...texts: (string | undefined)[]) => boolean {
  if (keyword === undefined) return () => true;
  const pattern = new RegExp(
    keyword
      .replace(/[^\w%]/g, '\\$&')
      .replaceAll('_', '.')
      .replaceAll('%', '.*'),
    'i',
  );
  return (...texts) => texts.some((text) => text !== undefined && pattern.test(text));
}

export function rulesOn<T extends { address: Address }>(table: Map<string, T>, address: Address): T[] {
  return [...table.values()].filter((rule) => rule.address === address);
}
