import type { pki } from 'node-forge';

/** A PKCS #12 file's RSA key and certificates as PEM, with the key's own certificate first. It throws if it cannot. */
export async function pfxToPem(file: Buffer, password = ''): Promise<string> {
  const { default: forge } = await import('node-forge');
  const { safeContents } = forge.pkcs12.pkcs12FromAsn1(forge.asn1.fromDer(file.toString('binary')), password);
  const bags = safeContents.flatMap(({ safeBags }) => safeBags);
  const key = bags.find((bag) => bag.key)?.key;
  const certificates = bags.flatMap(({ cert }) => cert ?? []);
  const own = key && certificates.find(({ publicKey }) => (publicKey as pki.rsa.PublicKey).n.equals(key.n));
  if (!key || !own) throw new Error('it holds no RSA key with its certificate');
  const chain = [own, ...certificates.filter((other) => other !== own)];
  return [...chain.map((one) => forge.pki.certificateToPem(one)), forge.pki.privateKeyToPem(key)].join('');
}
