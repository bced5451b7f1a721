import { sql } from 'kysely';
import { CountersignError } from '../core/errors.ts';
import { randomId } from '../core/ids.ts';
import { MIGRATIONS } from './schema/index.ts';
import type { Db } from './tables.ts';

async function readMeta(db: Db): Promise<{ version: number; id: string | undefined }> {
  const meta = new Map((await db.selectFrom('meta').selectAll().execute()).map(({ name, value }) => [name, value]));
  const version = Number(meta.get('version') ?? 0);
  if (version > MIGRATIONS.length) {
    throw new CountersignError(
      'config',
      `The store has format ${version}, and this version of Countersign reads up to ${MIGRATIONS.length}. Upgrade Countersign.`,
    );
  }
  return { version, id: meta.get('id') };
}

const CREATE_META = sql`create table if not exists meta (name text primary key, value text not null)`;
/** Any number will do, as long as every version uses the same. */
const MIGRATION_LOCK = 0x636f756e;

/** The store's id, if there is nothing to migrate. */
async function idIfCurrent(db: Db): Promise<string | undefined> {
  const { version, id } = await readMeta(db);
  return version === MIGRATIONS.length ? id : undefined;
}

async function upgrade(trx: Db): Promise<string> {
  const { version, id = randomId(10) } = await readMeta(trx);
  for (const statement of MIGRATIONS.slice(version).flatMap((migration) => migration.split(';'))) {
    await sql.raw(statement).execute(trx);
  }
  await trx
    .insertInto('meta')
    .values([
      { name: 'id', value: id },
      { name: 'version', value: String(MIGRATIONS.length) },
    ])
    .onConflict((conflict) => conflict.column('name').doUpdateSet((eb) => ({ value: eb.ref('excluded.value') })))
    .execute();
  return id;
}

// Both bring the store up to date in one transaction and return its id. Both are safe in several processes at once.

export async function migrateSqlite(db: Db): Promise<string> {
  await CREATE_META.execute(db);
  return (await idIfCurrent(db)) ?? db.transaction().execute(upgrade);
}

/** A store that is up to date is only read, so a role without the right to create tables can open it. */
export async function migratePostgres(db: Db): Promise<string> {
  const { encoding, made } = await db
    .selectNoFrom([
      sql<string>`current_setting('server_encoding')`.as('encoding'),
      sql<boolean>`to_regclass('meta') is not null`.as('made'),
    ])
    .executeTakeFirstOrThrow();
  // Any other would refuse some payee's name in the middle of a run. SQL_ASCII stores bytes as they come.
  if (encoding !== 'UTF8' && encoding !== 'SQL_ASCII')
    throw new Error(`its encoding is ${encoding}, and the database must be created with UTF8`);
  const id = made ? await idIfCurrent(db) : undefined;
  if (id !== undefined) return id;

  return db.transaction().execute(async (trx) => {
    // Even `create table if not exists` fails when two sessions run it together.
    await sql`select pg_advisory_xact_lock(${MIGRATION_LOCK})`.execute(trx);
    await CREATE_META.execute(trx);
    return upgrade(trx);
  });
}
