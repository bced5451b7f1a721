import type { Agent } from '../core/agent.ts';
import type { CheckedConfig } from '../core/config.ts';
import { CountersignError } from '../core/errors.ts';
import type { Keyring } from '../core/keys.ts';
import type { Db } from '../store/tables.ts';

/** The store's procedures, today's config, and the keys that seal the audit trail. `db` may be a transaction. */
export interface Registry {
  db: Db;
  keys: Keyring;
  config: CheckedConfig;
}

export function inTransaction<T>(registry: Registry, change: (inside: Registry) => Promise<T>): Promise<T> {
  return registry.db.transaction().execute((db) => change({ ...registry, db }));
}

export function agentFor({ config }: Pick<Registry, 'config'>, row: { name: string; agent: string }): Agent {
  const agent = config.agents.get(row.agent);
  if (agent !== undefined) return agent;
  throw new CountersignError(
    'config',
    `${row.name} belongs to the agent "${row.agent}", which the config does not have.`,
  );
}
