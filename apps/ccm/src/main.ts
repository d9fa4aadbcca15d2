#!/usr/bin/env node
import { fitHeapToContainer } from './heap.ts';
import { main } from './index.ts';

fitHeapToContainer();
void main();
