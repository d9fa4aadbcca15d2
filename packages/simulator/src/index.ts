export type * from './cloud.ts';
export * from './engine.ts';
export * from './fixtures.ts';
export * from './random.ts';
export * from './serve.ts';
