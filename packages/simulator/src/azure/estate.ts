import type { Engine } from '../engine.ts';
import { ArmError, lower, nameOf, parsePath } from './wire.ts';
import type { PrivateLinkService, PublicIpPrefix, RouteTable, Subnet } from './wire.ts';
import type { Body, ErrorBody, LoadBalancer, Nic, NicProfile, PublicIp, Ref, SecurityGroup } from './wire.ts';

export const SUBSCRIPTION = '11111111-2222-4333-8444-555555555555';
export const LOCATION = 'eastus';
export const GROUP = 'cluster';

/** What a write gets while another runs on the same resource. */
export type Contention = 'conflict' | 'retry' | 'supersede';

/** Live: assign to it at any time. */
export interface AzureBehaviour {
  /** `mixed`, the default, draws one of the three by seed. */
  contention: Contention | 'mixed';
  /** The request buckets of ARM, Network and Compute. They refill in real time, so by default they apply with delays of 500 ms or more. */
  throttle: boolean | undefined;
  pageSize: number;
  /** An error code makes the write's operation fail, and leaves the resource `Failed`. */
  failOperation: ((id: string, body: Body) => string | undefined) | undefined;
  /**
   * The caller's rights: `contributor`, the default, in the whole subscription; `group`, in the resource groups
   * alone; or `minimal`, only the actions that upstream documents, in the resource groups.
   */
  role: 'contributor' | 'group' | 'minimal';
  /** Takes more rights away. An action looks like `Microsoft.Network/networkInterfaces/write`. */
  denies: ((action: string, id: string) => boolean) | undefined;
}

/** A provisioning state that something other than the caller keeps a resource in. */
export type HeldState = 'Creating' | 'Updating' | 'Deleting' | 'Failed';

export interface OperationFailure extends ErrorBody {
  /** The change is made all the same. */
  applied?: boolean;
}

export interface AsyncOperation {
  id: string;
  status: 'InProgress' | 'Succeeded' | 'Failed' | 'Canceled';
  error?: ErrorBody;
}

export interface Stored<Properties = object> {
  id: string;
  etag: string;
  createdTime: string;
  state: 'Succeeded' | 'Updating' | 'Deleting' | 'Failed';
  /** What was last accepted, and what reads show. */
  body: Body<Properties>;
  /** What traffic meets: the last body whose operation succeeded. */
  inForce: Body<Properties> | undefined;
  operation?: AsyncOperation | undefined;
  held?: HeldState | undefined;
  /** What held a public IP when its ETag last changed for that reason. */
  attachedTo?: string | undefined;
  /** The number of a scale set's latest model, or of the model that an instance was made from. */
  model?: number | undefined;
}

export const provisioningState = ({ operation, held, state }: Stored) =>
  operation ? state : (held ?? state);

export class Table<Properties> extends Map<string, Stored<Properties>> {
  byId(id: string | undefined): Stored<Properties> | undefined {
    return this.get(lower(id));
  }

  existing(id: string): Stored<Properties> {
    const stored = this.byId(id);
    const code = parsePath(id).type.includes('/') ? 'NotFound' : 'ResourceNotFound';
    if (!stored) throw new ArmError(404, code, `The Resource '${id}' was not found.`);
    return stored;
  }

  all(): Stored<Properties>[] {
    return [...this.values()];
  }
}

export interface Machine {
  hardwareProfile: { vmSize: string };
  osProfile: { computerName: string };
  networkProfile: { networkInterfaces: { id: string; properties?: { primary: boolean } }[] };
  /** Only on a scale set's instance. */
  networkProfileConfiguration?: NicProfile;
  /** Only on a machine of a Flexible scale set. */
  virtualMachineScaleSet?: Ref;
  availabilitySet?: Ref;
}

export interface ScaleSet {
  orchestrationMode: string;
  virtualMachineProfile: { osProfile: { computerNamePrefix: string }; networkProfile: NicProfile };
}

export function resourceId(type: string, name: string, group = GROUP): string {
  const provider = /^(virtualMachine|availabilitySets)/.test(type)
    ? 'Microsoft.Compute'
    : 'Microsoft.Network';
  return `/subscriptions/${SUBSCRIPTION}/resourceGroups/${group}/providers/${provider}/${type}/${name}`;
}

/** Everything in the subscription, and the life cycle of a write. */
export class Estate {
  readonly engine: Engine;
  readonly behaviour: AzureBehaviour;
  readonly groups = new Set([GROUP, 'addresses']);
  readonly securityGroups = new Table<SecurityGroup>();
  readonly publicIps = new Table<PublicIp>();
  /** The public IPs of scale sets' instances. */
  readonly instanceIps = new Table<PublicIp>();
  readonly loadBalancers = new Table<LoadBalancer>();
  readonly subnets = new Table<Subnet>();
  readonly routeTables = new Table<RouteTable>();
  readonly privateLinks = new Table<PrivateLinkService>();
  readonly prefixes = new Table<PublicIpPrefix>();
  readonly availabilitySets = new Table<object>();
  readonly nics = new Table<Nic>();
  readonly machines = new Table<Machine>();
  readonly scaleSets = new Table<ScaleSet>();
  readonly operations = new Map<string, AsyncOperation>();
  /** By machine name; absent means `running`. */
  readonly powerStates = new Map<string, string>();
  /** The subnets and NICs that the nodes' security group is attached to. */
  attachedTo: string[] = [];
  /** By the id of a resource or a group, in lower case. */
  readonly locks = new Map<string, 'ReadOnly' | 'CanNotDelete'>();
  addressLimit = Infinity;
  /** How many more load balancing rules may be made. */
  rulesLeft = Infinity;
  addressesIssued = 0;

  constructor(engine: Engine, behaviour: AzureBehaviour) {
    this.engine = engine;
    this.behaviour = behaviour;
  }

  /** In force at once, as if the write had been made long ago. */
  place<P>(table: Table<P>, id: string, body: Body<P>): Stored<P> {
    const stored = named(table, id);
    this.#supersede(stored);
    Object.assign(stored, { body, inForce: body, state: 'Succeeded', etag: this.#newEtag() });
    table.set(lower(id), stored);
    return stored;
  }

  /** For a change that reaches a resource from elsewhere, such as a NIC joining one of its pools. */
  touch(stored: Stored | undefined): void {
    if (stored) stored.etag = this.#newEtag();
  }

  checkNotBusy(stored: Stored | undefined): void {
    if (!stored?.operation) return;
    const kinds = ['conflict', 'retry', 'supersede'] as const;
    const { contention } = this.behaviour;
    const kind = contention === 'mixed' ? kinds[Math.floor(this.engine.random.fraction() * 3)] : contention;
    const message = `Another operation on ${stored.id} is in progress.`;
    if (kind === 'retry')
      throw new ArmError(429, 'RetryableError', message, 'RetryableErrorDueToAnotherOperation');
    if (kind === 'conflict' || stored.state === 'Deleting')
      throw new ArmError(409, 'AnotherOperationInProgress', message);
  }

  /** Accepts a write; no body deletes. `done` runs once it is in force. */
  begin<P>(
    table: Table<P>,
    id: string,
    body: Body<P> | undefined,
    { done, failure: inevitable }: { done: () => void; failure: OperationFailure | undefined },
  ): AsyncOperation {
    const stored = (body ? undefined : table.byId(id)) ?? named(table, id);
    const operation: AsyncOperation = { id: this.engine.random.uuid(), status: 'InProgress' };
    const code = body && this.behaviour.failOperation?.(id, body as Body);
    const failure: OperationFailure | undefined = code
      ? { code, message: `The operation on ${id} failed.` }
      : inevitable;
    const name = operationName(id, stored, body);
    this.#supersede(stored);
    Object.assign(stored, { body: body ?? stored.body, etag: this.#newEtag(), operation });
    stored.state = body ? 'Updating' : 'Deleting';
    table.set(lower(id), stored);
    this.operations.set(operation.id, operation);
    if (this.operations.size > 5000) this.operations.delete(this.operations.keys().next().value ?? '');

    this.engine.operate(lower(id), name, () => {
      if (stored.operation !== operation) return;
      operation.status = failure ? 'Failed' : 'Succeeded';
      stored.state = failure && !failure.applied ? 'Failed' : 'Succeeded';
      Object.assign(stored, { etag: this.#newEtag(), operation: undefined });
      if (failure) operation.error = { code: failure.code, message: failure.message };
      if (failure && !failure.applied) return;
      if (body) stored.inForce = body;
      else table.delete(lower(id));
      done();
    });
    return operation;
  }

  #supersede(stored: Stored<unknown>): void {
    if (!stored.operation) return;
    const { body } =
      parsePath(stored.id).provider === 'Microsoft.Compute'
        ? new ArmError(
            200,
            'OperationPreempted',
            'Operation execution has been preempted by a more recent operation.',
          )
        : new ArmError(
            200,
            'Canceled',
            'Operation was canceled.',
            'CanceledAndSupersededDueToAnotherOperation',
          );
    Object.assign(stored.operation, { status: 'Canceled', error: body });
    stored.operation = undefined;
  }

  #newEtag(): string {
    return `W/"${this.engine.random.uuid()}"`;
  }
}

/** Names match without case, and a resource takes the spelling of the latest PUT's URL. */
function named<P>(table: Table<P>, id: string): Stored<P> {
  const stored = table.byId(id) ?? ({ id, createdTime: new Date().toISOString() } as Stored<P>);
  stored.id = stored.id.replace(/[^/]+$/, () => nameOf(id));
  return stored;
}

/** An address's own name holds a random UID, so it goes by its Service's name. */
function operationName(
  id: string,
  stored: Partial<Stored<unknown>>,
  body: Body<unknown> | undefined,
): string {
  const verb = body ? (stored.body ? 'update' : 'create') : 'delete';
  const name = (body ?? stored.body)?.tags?.['k8s-azure-service'] || nameOf(id);
  return `${verb} ${lower(id.split('/').at(-2))} ${name}`;
}
