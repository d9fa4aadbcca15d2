export { TEARDOWN_FIX } from './gc.ts';
export { hasError } from './plan.ts';
