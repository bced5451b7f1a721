import { join } from 'node:path';
import { onTestFinished, TestRunner } from 'vitest';
import { need } from './needs.ts';
import { findPostgres, startPostgresServer } from './postgres-server.ts';

export const DATABASES = ['sqlite', 'postgres'];

const installed = () =>
  need(TestRunner.getCurrentTest().context, findPostgres(), 'PostgreSQL is not installed (postgresql on Debian)');

/** A server for this test alone, which it may stop and restart. */
export async function startPostgres() {
  const server = await startPostgresServer(installed());
  onTestFinished(() => server.remove());
  return server;
}

let shared: ReturnType<typeof startPostgresServer> | undefined;

/** The server that the tests of one file share. */
export function sharedPostgres() {
  shared ??= startPostgresServer(installed());
  return shared;
}

/** The URL of an empty PostgreSQL database. */
export async function freshDatabase() {
  return (await sharedPostgres()).database();
}

const byDirectory = new Map();

/** The URL of the store that goes with a directory. `database` is 'sqlite', 'postgres' or a URL. */
export async function databaseFor(directory, database = process.env.TEST_DATABASE || 'sqlite') {
  if (database === 'sqlite') return `sqlite:${join(directory, 'countersign.db')}`;
  if (database !== 'postgres') return database;
  if (!byDirectory.has(directory)) byDirectory.set(directory, await freshDatabase());
  return byDirectory.get(directory);
}
