export { annotations } from './annotations.ts';
export { createOctaviaCloud, createOctaviaLoadBalancer } from './backend.ts';
export { capabilities } from './parse.ts';
