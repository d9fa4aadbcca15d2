/**
 * Why a pass runs. `resync` is the first look at a Service that already has an address. `traffic-at-risk` means
 * that requests may fail until it has run; `targets` is any other change of Nodes or endpoints. `host`
 * is a change of the Service whose load balancer this one joins.
 */
export type Cause = 'edit' | 'host' | 'traffic-at-risk' | 'retry' | 'targets' | 'resync' | 'sweep';

/** When two causes merge into one pass, the earlier in this list names it. */
const BY_URGENCY: Cause[] = ['edit', 'host', 'traffic-at-risk', 'retry', 'targets', 'resync', 'sweep'];

export const isRoutine = (cause: Cause) => cause === 'resync' || cause === 'sweep';
export const followsTargets = (cause: Cause) => cause === 'traffic-at-risk' || cause === 'targets';

/** Edits go before node changes and retries, and those before sweeps. */
export const priorityOf = (cause: Cause) =>
  cause === 'edit' || cause === 'host' ? 'urgent' : isRoutine(cause) ? 'background' : 'normal';

const moreUrgent = (a: Cause, b: Cause = a) => (BY_URGENCY.indexOf(a) <= BY_URGENCY.indexOf(b) ? a : b);

/** Where a Service stands. `inputs` are those of its last pass, as `inputsOf` gives them. */
export type ServiceState =
  /** A pass should start. */
  | { name: 'due'; inputs: string; cause: Cause }
  /** `owed` came too late for this pass. */
  | { name: 'running'; cause: Cause; owed: Cause | undefined }
  /** The last pass ended, and nothing has changed since. */
  | { name: 'settled'; inputs: string }
  /** The last pass failed, and a timer will start the next. */
  | { name: 'failed'; inputs: string; cause: Cause; retryable: boolean; serves: boolean };

export type ServiceEvent =
  /** The cache holds this version of the Service. */
  | { name: 'seen'; inputs: string }
  /** Something other than the Service itself calls for a pass. */
  | { name: 'prompted'; cause: Cause }
  /** The pause after a failure, or the one that the backend asked for, is over. */
  | { name: 'woken' }
  | { name: 'started' }
  | { name: 'passed'; inputs: string }
  /** `serves` says whether the Service has an address. */
  | { name: 'failed'; inputs: string; retryable: boolean; serves: boolean };

export const firstState = (inputs: string, published: boolean): ServiceState => ({
  name: 'due',
  inputs,
  cause: published ? 'resync' : 'edit',
});

/** The one place where a Service's state changes. An event that means nothing in a state leaves it as it is. */
export function step(state: ServiceState, event: ServiceEvent): ServiceState {
  if (state.name === 'running') {
    if (event.name === 'prompted') return { ...state, owed: moreUrgent(event.cause, state.owed) };
    if (event.name !== 'passed' && event.name !== 'failed') return state;
    const ended: ServiceState =
      event.name === 'passed' ? { name: 'settled', inputs: event.inputs } : { ...event, cause: state.cause };
    return state.owed ? step(ended, { name: 'prompted', cause: state.owed }) : ended;
  }
  const due = (cause: Cause): ServiceState => ({ name: 'due', inputs: state.inputs, cause });
  if (event.name === 'seen') return event.inputs === state.inputs ? state : due('edit');
  switch (state.name) {
    case 'due':
      if (event.name === 'started') return { name: 'running', cause: state.cause, owed: undefined };
      return event.name === 'prompted' ? due(moreUrgent(state.cause, event.cause)) : state;
    case 'settled':
      if (event.name === 'woken') return due('targets');
      return event.name === 'prompted' ? due(event.cause) : state;
    case 'failed': {
      const again = isRoutine(state.cause) ? state.cause : 'retry';
      if (event.name === 'woken') return due(again);
      const goesOn = event.name === 'prompted' && endsBackoff(state, event.cause);
      return goesOn ? due(moreUrgent(again, event.cause)) : state;
    }
  }
}

/**
 * A back-off protects the cloud, so only an edit, the host's, or members that must follow their nodes, end it.
 * Otherwise each change of a Node would make every Service that waits for quota try its create again.
 */
function endsBackoff({ retryable, serves }: { retryable: boolean; serves: boolean }, cause: Cause): boolean {
  return !retryable || cause === 'host' || (serves && followsTargets(cause));
}
