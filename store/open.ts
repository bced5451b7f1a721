import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Kysely } from 'kysely';
import { CountersignError, isCountersignError, messageOf } from '../core/errors.ts';
import { migratePostgres, migrateSqlite } from './migrations.ts';
import { sqliteDialect } from './sqlite.ts';
import type { Db } from './tables.ts';

export interface Store {
  db: Db;
  /** Made of the store's random id, so a worker never takes a task whose content is in another store. */
  taskQueue: string;
  close(): Promise<void>;
}

export interface StorePlace {
  kind: 'sqlite' | 'postgres';
  /** A file's path, or a URL without its user, password and parameters. Safe to show. */
  name: string;
}

function wrongUrl(problem: string): CountersignError {
  return new CountersignError('config', `COUNTERSIGN_DATABASE_URL ${problem}.`);
}

function postgresName(url: string): string {
  // An "@" or a "#" anywhere else means that part of a password would be taken for the host, and shown as that.
  const place = /^[a-z]+:\/\/(?:[^/?#]*@)?([^/?#@]*(?:\/[^?#@]*)?)(?:\?[^#@]*)?$/i.exec(url)?.[1];
  if (place !== undefined && !/:(?!\d+(\/|$))/.test(place.replace(/^\[.*\]/, ''))) return `postgres://${place}`;
  throw wrongUrl(
    'is not of the form postgres://user:password@host:5432/database. In a password, write / ? # @ as %2F %3F %23 %40',
  );
}

function sqlitePath(url: string): string {
  if (url.startsWith('file://')) return fileURLToPath(url);
  const path = url.replace(/^(sqlite:(\/\/)?|file:)/, '');
  const examples = 'Use a URL such as sqlite:countersign.db or postgres://user:password@host/database';
  if (path === '' || path === ':memory:') throw wrongUrl(`names no file. ${examples}`);
  if (/^["']/.test(path)) throw wrongUrl('begins with a quotation mark. Remove the quotes');
  const scheme = /^([a-z][a-z0-9+]+):/i.exec(path)?.[1];
  if (scheme !== undefined) throw wrongUrl(`is a ${scheme}: URL. ${examples}`);
  if (/(^|[\s;])(host|dbname|password)=/i.test(path)) throw wrongUrl(`is a list of keywords. ${examples}`);
  return resolve(path);
}

export function placeOf(given: string): StorePlace {
  const url = given.trim();
  return /^postgres(ql)?:/i.test(url)
    ? { kind: 'postgres', name: postgresName(url) }
    : { kind: 'sqlite', name: sqlitePath(url) };
}

async function openSqlite(path: string): Promise<{ db: Db; id: string }> {
  const db: Db = new Kysely({ dialect: sqliteDialect(path) });
  try {
    return { db, id: await migrateSqlite(db) };
  } catch (error) {
    await db.destroy().catch(() => {});
    throw error;
  }
}

async function openPostgres(url: string): Promise<{ db: Db; id: string }> {
  const { postgresDialect, IN_SERVICE, WHILE_OPENING } = await import('./postgres.ts');
  const opening: Db = new Kysely({ dialect: postgresDialect(url, WHILE_OPENING) });
  const id = await migratePostgres(opening).finally(() => opening.destroy());
  return { db: new Kysely({ dialect: postgresDialect(url, IN_SERVICE) }), id };
}

export async function openStore(url: string): Promise<Store> {
  const { kind, name } = placeOf(url);
  try {
    const { db, id } = await (kind === 'sqlite' ? openSqlite(name) : openPostgres(url.trim()));
    return { db, taskQueue: `countersign-${id}`, close: () => db.destroy() };
  } catch (cause) {
    if (isCountersignError(cause) && cause.code === 'config') throw cause;
    throw new CountersignError(
      isCountersignError(cause) ? cause.code : 'config',
      `The store at ${name} cannot be opened: ${messageOf(cause)}. Check COUNTERSIGN_DATABASE_URL.`,
      { cause },
    );
  }
}
