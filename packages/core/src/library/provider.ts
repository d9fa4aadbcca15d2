import type { CloudFactory } from '../cloud.ts';
import type { Setting, Settings } from '../config/settings.ts';
import type { Capabilities } from '../engine/intent.ts';

/** One cloud, declared once. The `fairlead` command, `connect` and the conformance suite all take it. */
export interface Provider<Options extends Settings = Settings, Config = never> {
  /** The value of `--cloud-provider`. */
  name: string;
  capabilities: Capabilities;
  createCloud: CloudFactory;
  /** The start of every annotation that is this cloud's own. */
  annotationPrefix: string;
  /** The annotations that a program may set as `settings`, by the names that it uses. */
  settings: Options;
  /** The annotations behind the options that mean the same on every cloud. Leave out those that the cloud lacks. */
  switches: Partial<Record<'internal' | 'keepAddress' | 'monitor', Setting<boolean>>>;
  /** The text of the config file that a typed config stands for. */
  writeConfig(config: Config): string;
}
