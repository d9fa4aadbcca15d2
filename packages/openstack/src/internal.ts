export { fitsInBody, inBodySizedRuns } from './client/body-size.ts';
