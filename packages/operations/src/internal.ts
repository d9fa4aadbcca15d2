export { TEARDOWN_FIX } from './gc.ts';
