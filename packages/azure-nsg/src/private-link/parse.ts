import {
  parseAnnotations,
  type Intent,
  type Problem,
  type Service,
  type SettingValues,
} from '@fairlead/core';
import { isStack, type AzureConfig } from '../config/parse.ts';
import { joinsByInterface, type Layout } from '../layout.ts';
import { privateLinkAnnotations } from './annotations.ts';

/** The part that a problem with the Private Link service freezes. The frontend goes on serving. */
export const LINK_PART = 'private link';

export interface LinkSpec extends Omit<SettingValues<typeof privateLinkAnnotations>, 'group' | 'subnet'> {
  group: string;
  subnet: string | undefined;
  /** It sets more than `create`, which only the owner of a shared Private Link service may. */
  hasSettings: boolean;
}

/** What the rest of the spec says about the frontend. */
interface FrontendWish {
  internal: boolean;
  subnet: string | undefined;
  floats: boolean;
}

export const linkProblem = (cause: string, fix: string | undefined, retryable = false): Problem => ({
  kind: 'refused',
  reason: 'PrivateLinkRefused',
  cause: `the Private Link service is not as asked: ${cause}`,
  fix,
  concerns: { part: LINK_PART },
  retryable,
});

export const asksForLink = (service: Service) =>
  parseAnnotations(service, { create: privateLinkAnnotations.create }).values.create;

function impossibility({ families }: Intent, link: LinkSpec, frontend: FrontendWish, config: AzureConfig) {
  const { count, addresses = [], visibility = [] } = link;
  const conditions: [boolean, cause: string, fix: string][] = [
    [isStack(config), 'Azure Stack Hub has none', `Remove ${privateLinkAnnotations.create.key}.`],
    [!families.includes('IPv4'), 'it needs an IPv4 frontend', 'Add IPv4 to spec.ipFamilies.'],
    [
      !frontend.internal && frontend.floats,
      'it needs an internal Service, or floating IP off',
      'Set one of those annotations.',
    ],
    [
      !config.vnetName || !link.subnet,
      'it needs a subnet',
      'Set vnetName and subnetName in the cloud config.',
    ],
    [
      (count ?? 8) < addresses.length,
      `${addresses.length} static addresses are more than ${count ?? 8}`,
      'Raise the count, to 8 at most, or list fewer.',
    ],
    [visibility.length > 100, 'at most 100 subscriptions can see it', 'List fewer, or "*".'],
  ];
  return conditions.find(([holds]) => holds);
}

export function parseLink(
  intent: Intent,
  { config }: Layout,
  frontend: FrontendWish,
): { link: LinkSpec; problems: Problem[] } {
  const { values, problems: unreadable } = parseAnnotations(intent.service, privateLinkAnnotations);
  const { create, group, ...settings } = values;
  const link = {
    ...values,
    group: group ?? config.privateLinkServiceResourceGroup ?? config.resourceGroup,
    subnet: values.subnet ?? (frontend.internal ? frontend.subnet : undefined) ?? config.subnetName,
    hasSettings: Object.values<unknown>(settings).some((value) => value !== undefined),
  };
  const found = unreadable.map(({ cause, fix }) => linkProblem(cause, fix));
  if (!create) return { link, problems: found };
  const [, cause, fix] = impossibility(intent, link, frontend, config) ?? [];
  if (cause) found.push(linkProblem(cause, fix));
  if (!joinsByInterface({ config }))
    found.push(
      linkProblem(
        'it needs a pool of network interfaces',
        'Use loadBalancerBackendPoolConfigurationType "nodeIPConfiguration".',
      ),
    );
  return { link, problems: found };
}
