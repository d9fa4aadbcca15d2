import { parseAnnotations, unknownAnnotations, values } from '@fairlead/core';
import type { Capabilities, Intent, Settings } from '@fairlead/core';

export const capabilities: Capabilities = {
  protocols: ['TCP', 'UDP', 'SCTP'],
  families: ['IPv4'],
  sourceRanges: true,
  pinnedAddress: false,
  podTargets: false,
};

export const annotations = {
  internal: {
    key: 'acme.example/internal',
    type: values.boolean,
    default: 'false',
    doc: 'No public address.',
  },
} satisfies Settings;

export interface Spec extends Intent {
  internal: boolean;
}

export function parse(intent: Intent): Spec {
  const { values, problems } = parseAnnotations(intent.service, annotations);
  return {
    ...intent,
    internal: values.internal,
    problems: [...intent.problems, ...problems],
    notices: [...intent.notices, ...unknownAnnotations(intent.service, annotations, ['acme.example/'])],
  };
}
