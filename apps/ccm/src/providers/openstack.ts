import type { CloudFactory } from '@fairlead/core';
import { createOctaviaCloud } from '@fairlead/octavia';

export const createOpenStackCloud: CloudFactory = createOctaviaCloud;
