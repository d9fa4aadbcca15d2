// Sets up Node, pnpm and the dependencies, then runs one task. Must itself run on an old Node.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = join(dirname(fileURLToPath(import.meta.url)), '..');
const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));

const build = ['turbo', 'run', 'build', '--output-logs=errors-only'];
const node = (script) => ['node', '--conditions=fairlead-source', join(root, script)];
const program = ['node', join(root, 'apps/ccm/dist/fairlead.js')];

/** The user's arguments go to a task's last command. */
const tasks = {
  setup: [],
  build: [build],
  start: [build, [...program, 'demo']],
  test: [build, ['vitest', 'run']],
  'test:real': [build, ['vitest', 'run', '--config', 'e2e/vitest.config.ts']],
  'test:real:parallel': [build, ['bash', '.ci/real-groups']],
  'test:install': [build, ['vitest', 'run', '--config', 'e2e/install/vitest.config.ts']],
  soak: [node('scripts/soak.ts')],
  bench: [build, node('bench/main.ts')],
  binary: [node('scripts/binary.ts')],
  image: [node('scripts/image.ts')],
  tarballs: [build, node('scripts/pack.ts')],
  docs: [build, node('scripts/api-reference.ts'), node('scripts/reference.ts')],
  typecheck: [['tsc', '--project', 'tsconfig.json']],
  format: [['prettier', '--write', '--log-level=warn', '.']],
  lint: [
    ['prettier', '--check', '--log-level=warn', '.'],
    ['depcruise', 'packages', 'apps'],
    ['knip'],
    [...node('scripts/reference.ts'), '--check'],
    build,
    [...node('scripts/api-reference.ts'), '--check'],
    ['eslint', '--max-warnings=0', '.'],
  ],
};

function fail(message) {
  console.error(message);
  process.exit(1);
}

function run([command, ...args], options) {
  const { status, error } = spawnSync(command, args, { cwd: root, stdio: 'inherit', ...options });
  if (error) fail(`Cannot run ${command}: ${error.message}`);
  if (status !== 0) process.exit(status === null ? 1 : status);
}

function nodeDirectory() {
  const [major, minor] = process.versions.node.split('.').map(Number);
  if (major > 22 || (major === 22 && minor >= 19)) return dirname(process.execPath);

  const prefix = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'fairlead/node24');
  if (!existsSync(join(prefix, 'bin/node'))) {
    if (spawnSync('micromamba', ['--version']).error) {
      fail(
        `Fairlead needs Node 22.19 or newer, and this is ${process.version}.\n` +
          'Install Node 24 (https://nodejs.org), or install micromamba and Fairlead fetches it for you.',
      );
    }
    console.error(`Node ${process.version} is too old; installing Node 24 in ${prefix}`);
    const channel = ['--override-channels', '--channel', 'conda-forge'];
    run(['micromamba', 'create', '--quiet', '--yes', '--prefix', prefix, ...channel, 'nodejs=24'], toStderr);
  }
  return join(prefix, 'bin');
}

// Set-up talks on stderr, so that stdout holds only what the task prints.
const toStderr = { stdio: ['ignore', 2, 2] };

const [name, ...args] = process.argv.slice(2);
const commands = tasks[name] || fail(`Unknown task "${name}". Tasks: ${Object.keys(tasks).join(', ')}`);
const env = {
  ...process.env,
  PATH: [nodeDirectory(), join(root, 'node_modules/.bin'), process.env.PATH].join(delimiter),
  TURBO_TELEMETRY_DISABLED: '1',
  TURBO_NO_UPDATE_NOTIFIER: '1',
};

const pnpm = existsSync(join(root, 'node_modules/.bin/pnpm'))
  ? ['pnpm']
  : ['npx', '--yes', manifest.packageManager];
run([...pnpm, 'install', '--frozen-lockfile', '--reporter=append-only', '--loglevel=warn'], {
  env,
  ...toStderr,
});

// Ctrl-C reaches the task too; wait for it to clean up.
process.on('SIGINT', () => {});
for (const command of commands) {
  if (command !== commands[commands.length - 1]) run(command, { env, ...toStderr });
  // The demo's `-f` is relative to where the user typed the command.
  else run([...command, ...args], { env, cwd: (name === 'start' && process.env.INIT_CWD) || root });
}
