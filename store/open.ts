import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Kysely } from 'kysely';
import { CountersignError, isCountersignError, messageOf } from '../core/errors.ts';
import { migrate } from './migrations.ts';
import { sqliteDialect } from './sqlite.ts';
import type { Db } from './tables.ts';

export interface Store {
  db: Db;
  /** Made of the store's random id, so a worker never takes a task whose content is in another store. */
  taskQueue: string;
  close(): Promise<void>;
}

export function sqlitePath(url: string): string {
  if (url.startsWith('file://')) return fileURLToPath(url);
  const path = url.replace(/^(sqlite:(\/\/)?|file:)/, '');
  const scheme = /^([a-z][a-z0-9+]+):/i.exec(path)?.[1];
  if (scheme !== undefined || path === '' || path === ':memory:') {
    const found = scheme === undefined ? 'names no file' : `is a ${scheme}: URL`;
    throw new CountersignError(
      'config',
      `COUNTERSIGN_DATABASE_URL ${found}. The store is a SQLite file: use a URL such as sqlite:countersign.db.`,
    );
  }
  return resolve(path);
}

export async function openStore(url: string): Promise<Store> {
  const path = sqlitePath(url);
  const db: Db = new Kysely({ dialect: sqliteDialect(path) });
  try {
    const id = await migrate(db);
    return { db, taskQueue: `countersign-${id}`, close: () => db.destroy() };
  } catch (error) {
    await db.destroy().catch(() => {});
    if (isCountersignError(error)) throw error;
    throw new CountersignError('config', `The store at ${path} cannot be opened: ${messageOf(error)}.`, {
      cause: error,
    });
  }
}
