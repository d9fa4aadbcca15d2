export { annotations } from './annotations.ts';
export { createLbaasCloud, createLbaasLoadBalancer, type LbaasOptions } from './backend.ts';
export { capabilities } from './parse.ts';
