import { values } from '@fairlead/core';
import { file } from './types.ts';

export const manifestsFlag = (doc: string) => ({
  key: '--filename',
  aliases: ['-f'],
  type: values.repeated(file),
  doc: `${doc} YAML or JSON: a file, a folder, or - for standard input.`,
});
