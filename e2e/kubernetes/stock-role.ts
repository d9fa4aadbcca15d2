const NAME = 'fairlead-test-stock';
const RBAC = '/apis/rbac.authorization.k8s.io/v1';

/** What cloud-provider-openstack's manifests allow. It cannot get a Service, watch a Lease or create reviews. */
const STOCK = {
  'coordination.k8s.io leases': 'get create update',
  ' events': 'create patch update',
  ' nodes': '*',
  ' nodes/status': 'patch',
  ' services': 'list patch update watch',
  ' services/status': 'patch',
  ' serviceaccounts': 'create get',
  ' serviceaccounts/token': 'create',
  ' persistentvolumes': '*',
  ' endpoints': 'create get list watch update',
  ' configmaps': 'get list watch',
  ' secrets': 'list get watch',
};

type Api = (method: string, path: string, body?: unknown) => Promise<any>;

/** Binds a cluster role, and resolves to the way to undo that. With `rules` it makes the role too. */
export async function grant(api: Api, role: string, subject: object, rules?: object[]) {
  const binding = `fairlead-test-${role}`;
  async function revoke() {
    await api('DELETE', `${RBAC}/clusterrolebindings/${binding}`);
    if (rules) await api('DELETE', `${RBAC}/clusterroles/${role}`);
  }
  await revoke();
  if (rules) await api('POST', `${RBAC}/clusterroles`, { metadata: { name: role }, rules });
  const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: role };
  await api('POST', `${RBAC}/clusterrolebindings`, {
    metadata: { name: binding },
    roleRef,
    subjects: [subject],
  });
  return revoke;
}

export const CCM_USER = { kind: 'User', name: 'cloud-controller-manager' };

export function grantStockRole(api: Api) {
  const rules = Object.entries(STOCK).map(([target, verbs]) => {
    const [group, resource] = target.split(' ');
    return { apiGroups: [group], resources: [resource], verbs: verbs.split(' ') };
  });
  return grant(api, NAME, CCM_USER, rules);
}
