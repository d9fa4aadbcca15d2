// The `fairlead` command with this cloud built in: node main.ts --cloud-provider=acme --cloud-config=cloud.conf
import { main } from '@fairlead/ccm';
import provider from './provider.ts';

await main({ providers: [provider] });
