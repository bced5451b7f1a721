import type { CheckedConfig } from '../core/config.ts';
import type { Keyring } from '../core/keys.ts';
import { withRun } from '../store/runs.ts';
import type { Db, RunRow } from '../store/tables.ts';

/** The store, with the keys that seal its audit trail. */
export interface Books {
  db: Db;
  keys: Keyring;
}

/** Deciding also needs today's config, since authority is checked again each time. */
export interface Gate extends Books {
  config: CheckedConfig;
}

/** A transaction that holds one run's row. */
export interface Tx {
  trx: Db;
  run: RunRow;
  keys: Keyring;
}

export function transact<T>({ db, keys }: Books, runId: string, change: (tx: Tx) => Promise<T>): Promise<T> {
  return withRun(db, runId, (trx, run) => change({ trx, run, keys }));
}
