// Makes build/fairlead-image.tar with buildah, from scratch. The C library and bash are this machine's.
import { existsSync } from 'node:fs';
import { chmod, copyFile, mkdir, rm, symlink, writeFile } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import program from '../apps/ccm/package.json' with { type: 'json' };
import { librariesOf, makeExecutable, ROOT, run, runBuilder, shippedNode } from './executable.ts';

const PROGRAM = '/usr/local/bin/fairlead';
const DOCS = '/usr/share/doc/fairlead';
/** OpenShift starts its controllers from a few lines of bash. */
const SHELL = '/bin/bash';
const DEBIAN_PACKAGES = ['libc6', 'bash', 'libtinfo6'];

const LINKS = {
  // The commands of the installers.
  '/bin/openstack-cloud-controller-manager': PROGRAM,
  '/app/cloudstack-ccm': PROGRAM,
  '/usr/local/bin/cloud-controller-manager': PROGRAM,
  '/bin/azure-cloud-controller-manager': PROGRAM,
  // Where OpenShift mounts the cluster's certificate authorities.
  '/etc/ssl/certs/openshift.pem': '/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem',
};

const TEXTS = {
  '/etc/passwd': 'root:x:0:0::/:/sbin/nologin\nfairlead:x:65532:65532::/:/sbin/nologin\n',
  '/etc/group': 'root:x:0:\nfairlead:x:65532:\n',
  '/etc/nsswitch.conf': 'hosts: files dns\n',
};

async function collect(files: string, work: string): Promise<void> {
  const node = await shippedNode();
  const place = async (path: string) => {
    await mkdir(dirname(join(files, path)), { recursive: true });
    return join(files, path);
  };
  const to = {
    executable: join(files, PROGRAM),
    libraries: join(files, '/usr/local/lib'),
    licences: join(files, DOCS),
  };
  await makeExecutable(node, to, work);
  await copyFile(join(ROOT, 'LICENSE'), await place(`${DOCS}/LICENSE`));
  // Not this machine's bundle, which may hold authorities of its own.
  await copyFile(join(node, '../../ssl/cacert.pem'), await place('/etc/ssl/certs/ca-certificates.crt'));

  const copyrights = DEBIAN_PACKAGES.map((name) => `/usr/share/doc/${name}/copyright`).filter(existsSync);
  const { own, system } = librariesOf(SHELL);
  for (const path of [SHELL, ...own, ...system, ...librariesOf(node).system, ...copyrights])
    await copyFile(path, await place(path));
  for (const [path, text] of Object.entries(TEXTS)) await writeFile(await place(path), text);
  for (const [path, target] of Object.entries(LINKS))
    await symlink(relative(dirname(path), target), await place(path));

  // Whatever the umask was, the image's user must be able to read it all.
  run('chmod', ['--recursive', 'u=rwX,go=rX', files]);
  await mkdir(join(files, 'tmp'));
  await chmod(join(files, 'tmp'), 0o1777);
}

await runBuilder('build/fairlead-image.tar', async (output, work) => {
  // A store of its own, so that the build needs no file system driver and leaves nothing behind.
  const store = ['--storage-driver=vfs', `--root=${work}/store`, `--runroot=${work}/run`];
  const buildah = (...args: string[]) => run('buildah', [...store, ...args]);
  try {
    buildah('--version');
  } catch {
    throw new Error('buildah is needed; on Debian, run apt-get install buildah');
  }
  await collect(join(work, 'context/files'), work);
  const name = `docker.io/library/fairlead:${program.version}`;
  const recipe = `--file=${join(ROOT, 'deploy/Containerfile')}`;
  buildah('build', '--isolation=chroot', '--timestamp=0', `--tag=${name}`, recipe, join(work, 'context'));
  await mkdir(dirname(output), { recursive: true });
  await rm(output, { force: true });
  buildah('push', name, `docker-archive:${output}:${name}`);
});
