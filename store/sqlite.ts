import { closeSync, mkdirSync, openSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  CompiledQuery,
  type DatabaseConnection,
  type Dialect,
  SqliteAdapter,
  type SqliteDatabase,
  SqliteDialect,
  SqliteDriver,
  type SqliteStatement,
} from 'kysely';
import Database from 'libsql';
import type { Db } from './tables.ts';

const BUSY_TIMEOUT_MS = 10_000;
const CACHED_STATEMENTS = 500;
const MAPPED_BYTES = 256 * 1024 * 1024;

/** A deferred transaction that reads and then writes fails at once if another process wrote in between. */
class ImmediateDriver extends SqliteDriver {
  override async beginTransaction(connection: DatabaseConnection): Promise<void> {
    await connection.executeQuery(CompiledQuery.raw('begin immediate'));
  }
}

function isBusy(error: unknown): boolean {
  return String(Object(error).code).startsWith('SQLITE_BUSY');
}

/** Processes that create the file together can be refused here without SQLite waiting for them. */
async function enterWalMode(database: Database.Database): Promise<void> {
  const deadline = Date.now() + BUSY_TIMEOUT_MS;
  for (;;) {
    try {
      database.exec('pragma journal_mode = wal');
      return;
    } catch (error) {
      if (!isBusy(error) || Date.now() > deadline) throw error;
      await sleep(20);
    }
  }
}

async function connect(path: string): Promise<SqliteDatabase> {
  mkdirSync(dirname(path), { recursive: true });
  // Only for a new file: closing a descriptor drops the locks that this process holds on it.
  if (!statSync(path, { throwIfNoEntry: false })) closeSync(openSync(path, 'a', 0o600));
  const database = new Database(path);
  database.exec(`pragma busy_timeout = ${BUSY_TIMEOUT_MS}`);
  await enterWalMode(database);
  // A claim in the ledger must be on disk before its tool is called, so every commit is synced.
  database.exec('pragma synchronous = full; pragma foreign_keys = on');
  // Only reads go through the mapping. It takes a third off a scan of all runs.
  database.exec(`pragma mmap_size = ${MAPPED_BYTES}`);

  // The driver frees a statement only when it is garbage collected, which nothing hurries.
  const statements = new Map<string, SqliteStatement>();
  return {
    close: () => database.close(),
    prepare(sql) {
      let statement = statements.get(sql);
      if (statement === undefined) {
        if (statements.size >= CACHED_STATEMENTS) statements.clear();
        const prepared = database.prepare(sql) as SqliteStatement;
        // The driver would work this out again for every use.
        statement = Object.defineProperty(prepared, 'reader', { value: prepared.reader });
        statements.set(sql, statement);
      }
      return statement;
    },
  };
}

export function sqliteDialect(path: string): Dialect {
  const config = { database: () => connect(path) };
  return Object.assign(new SqliteDialect(config), { createDriver: () => new ImmediateDriver(config) });
}

export function isSqlite(db: Db): boolean {
  return db.getExecutor().adapter instanceof SqliteAdapter;
}

/** Takes a lock that the system drops when this process dies. Returns its release, or nothing if it is taken. */
export function lockFile(path: string): (() => void) | undefined {
  const database = new Database(path);
  try {
    database.exec('begin exclusive');
  } catch (error) {
    database.close();
    if (isBusy(error)) return undefined;
    throw error;
  }
  return () => database.close();
}
