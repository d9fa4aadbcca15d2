import { hash } from 'node:crypto';

/** A UID for a Service that does not exist. Names in a plan hold it, so the same seed gives the same one. */
export const standInUid = (seed: string) =>
  hash('sha256', seed).replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-4$3-8$4-$5');
