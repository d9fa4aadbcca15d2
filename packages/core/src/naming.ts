import type { ServiceRef } from './service.ts';

/** Cuts to the 255 bytes that OpenStack allows, never inside a character. */
export function cutName(name: string, maxBytes = 255): string {
  return name.slice(0, new TextEncoder().encodeInto(name, new Uint8Array(maxBytes)).read);
}

/** Kubernetes' default name: `a` and the UID without dashes, cut to 32 characters. */
export function uidName({ uid }: Pick<ServiceRef, 'uid'>): string {
  return `a${uid.replaceAll('-', '')}`.slice(0, 32);
}

/** cloud-provider-openstack's name, which it also uses as a tag. */
export function kubeServiceName(clusterName: string, { namespace, name }: Omit<ServiceRef, 'uid'>): string {
  return cutName(`kube_service_${clusterName}_${namespace}_${name}`);
}

export function securityGroupName({ uid, namespace, name }: ServiceRef): string {
  return cutName(`lb-sg-${uid}-${namespace}-${name}`);
}

/** Names from before Kubernetes 1.9, newest first. They hold no UID, so they prove no ownership. */
export function legacySecurityGroupNames(clusterName: string, { namespace, name }: ServiceRef): string[] {
  return [`lb-sg-${clusterName}-${namespace}-${name}`, `lb-sg-${clusterName}-${name}`].map((full) =>
    cutName(full),
  );
}
