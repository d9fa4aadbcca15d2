import type { Problem } from '@fairlead/operations';
import { dim, red } from './style.ts';

export const fixLines = (fix: string | undefined) => (fix ? [`  ${dim('fix:')} ${fix}`] : []);

export const problemLines = ({ message, fix }: Problem) => [`${red('✗')} ${message}`, ...fixLines(fix)];
