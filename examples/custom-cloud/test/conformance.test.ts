import { test } from 'vitest';
import { runConformance } from '@fairlead/simulator/conformance';
import { acme } from './acme.ts';

runConformance({ test, ...acme });
