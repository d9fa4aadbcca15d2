// What Fairlead's own packages share. It can change in any release.
export { unlessForbidden } from './client/failures.ts';
export { related } from './client/filter.ts';
export { MAX_LIST_ITEMS } from './client/paging.ts';
export { fitsInBody, inBodySizedRuns } from './client/request-size.ts';
export { wrappedIn } from './client/resource.ts';
export * from './compute/provider-id.ts';
export { cloudConfSchema } from './config/schema.ts';
export * from './load-balancing/index.ts';
export * as fields from './resources/fields.ts';
