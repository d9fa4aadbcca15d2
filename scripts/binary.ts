// Makes build/fairlead: the program and Node in one executable.
import { existsSync, globSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isSelfContained, makeExecutable, runBuilder, shippedNode } from './executable.ts';

await runBuilder('build/fairlead', async (executable, work) => {
  const to = { executable, libraries: join(dirname(executable), 'lib'), licences: dirname(executable) };
  if (await isSelfContained(process.execPath)) return makeExecutable(process.execPath, to, work);

  if (existsSync(to.libraries) && globSync('libnode.so.*', { cwd: to.libraries }).length === 0)
    throw new Error(
      `Node's libraries would go into ${to.libraries}, which is not theirs; choose another --out`,
    );
  console.error(
    `This Node is not self-contained, so conda-forge's is used. Keep ${to.libraries} beside the executable.`,
  );
  return makeExecutable(await shippedNode(), to, work);
});
