/** The parts of Kubernetes objects that Fairlead reads. Whole API objects fit these types. */

export interface ObjectMeta {
  name: string;
  namespace?: string | undefined;
  uid?: string | undefined;
  resourceVersion?: string | undefined;
  generation?: number | undefined;
  creationTimestamp?: string | undefined;
  deletionTimestamp?: string | undefined;
  labels?: Record<string, string> | undefined;
  annotations?: Record<string, string> | undefined;
  /** The annotations that a person set, which the controller never rewrites. It reads them from `managedFields`. */
  userAnnotations?: string[] | undefined;
  finalizers?: string[] | undefined;
}

export interface ServicePort {
  port: number;
  name?: string | undefined;
  protocol?: string | undefined;
  nodePort?: number | undefined;
  targetPort?: number | string | undefined;
  appProtocol?: string | undefined;
}

export interface LoadBalancerIngress {
  ip?: string | undefined;
  hostname?: string | undefined;
  ipMode?: string | undefined;
  ports?: { port: number; protocol: string; error?: string | undefined }[] | undefined;
}

export interface LoadBalancerStatus {
  ingress?: LoadBalancerIngress[] | undefined;
}

export interface Condition {
  type: string;
  status: string;
  reason?: string | undefined;
  message?: string | undefined;
  observedGeneration?: number | undefined;
  lastTransitionTime?: string | undefined;
}

export interface Service {
  apiVersion?: string | undefined;
  kind?: string | undefined;
  metadata: ObjectMeta;
  spec: {
    type?: string | undefined;
    ports?: ServicePort[] | undefined;
    ipFamilies?: string[] | undefined;
    sessionAffinity?: string | undefined;
    externalTrafficPolicy?: string | undefined;
    healthCheckNodePort?: number | undefined;
    loadBalancerIP?: string | undefined;
    loadBalancerClass?: string | undefined;
    loadBalancerSourceRanges?: string[] | undefined;
  };
  status?:
    { loadBalancer?: LoadBalancerStatus | undefined; conditions?: Condition[] | undefined } | undefined;
}

export interface NodeAddress {
  type: string;
  address: string;
}

export interface Node {
  apiVersion?: string | undefined;
  kind?: string | undefined;
  metadata: ObjectMeta;
  spec?:
    | {
        providerID?: string | undefined;
        podCIDR?: string | undefined;
        podCIDRs?: string[] | undefined;
        unschedulable?: boolean | undefined;
        taints?: { key: string; value?: string | undefined; effect: string }[] | undefined;
      }
    | undefined;
  status?: { addresses?: NodeAddress[] | undefined; conditions?: Condition[] | undefined } | undefined;
}

/** Generated clients give times as Dates. Fairlead's backends only ask whether one is set. */
type WithDates<T> = { [Key in keyof T]: Key extends `${string}Time${'' | 'stamp'}` ? T[Key] | Date : T[Key] };

/** Generated clients declare every part optional. A call refuses an object that lacks a part that it needs. */
interface ClientObject<Of extends Service | Node> extends Pick<Service, 'apiVersion' | 'kind'> {
  metadata?: Partial<WithDates<ObjectMeta>> | undefined;
  spec?: Of['spec'] | undefined;
  status?:
    | (Omit<NonNullable<Of['status']>, 'conditions'> & { conditions?: WithDates<Condition>[] | undefined })
    | undefined;
}

/** A `Service`, or a `V1Service` of `@kubernetes/client-node`. */
export type ServiceObject = ClientObject<Service>;
/** A `Node`, or a `V1Node` of `@kubernetes/client-node`. */
export type NodeObject = ClientObject<Node>;
