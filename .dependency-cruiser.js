/** What each package's source may import, besides itself. */
const layers = {
  core: [],
  openstack: ['core'],
  octavia: ['core', 'openstack'],
  'openstack-lbaas': ['core', 'openstack'],
  cloudstack: ['core'],
  'azure-nsg': ['core'],
  controller: ['core'],
  operations: ['core', 'controller'],
  simulator: ['core'],
};

export default {
  forbidden: [
    ...Object.entries(layers).map(([name, allowed]) => ({
      name: `layer-${name}`,
      severity: 'error',
      from: { path: `^packages/${name}/src/` },
      to: { path: '^(packages|apps)/', pathNot: `^packages/(${[name, ...allowed].join('|')})/src/` },
    })),
    {
      name: 'no-cycles',
      severity: 'error',
      from: {},
      to: { circular: true },
    },
    { name: 'resolvable', severity: 'error', from: {}, to: { couldNotResolve: true } },
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    exclude: { path: '^(packages|apps)/[^/]+/(dist|test)/' },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: {
      exportsFields: ['exports'],
      conditionNames: ['fairlead-source', 'import', 'node', 'default'],
    },
  },
};
