packages:
  - packages/*
  - apps/*

allowBuilds:
  esbuild: true
  pnpm: true

catalog:
  '@azure/arm-network': ^39.2.0
  '@azure/identity': ^4.14.1
  '@types/node-forge': ^1.3.14
  cidr-tools: ^13.0.0
  fast-check: ^5.0.1
  ipaddr.js: ^2.5.0
  limiter: ^4.1.0
  log-update: ^8.0.0
  node-forge: ^1.7.0
  p-queue: ^10.0.0
  prom-client: ^15.1.3
  tsup: ^9.0.0
  undici: ^8.14.1
  yaml: ^2.9.1
  zod: ^4.6.7
