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

/** Brings the store up to date in one transaction, and returns its id. Safe in several processes at once. */
export async function migrate(db: Db): Promise<string> {
  await sql`create table if not exists meta (name text primary key, value text not null)`.execute(db);
  const found = await readMeta(db);
  if (found.id !== undefined && found.version === MIGRATIONS.length) return found.id;

  return db.transaction().execute(async (trx) => {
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
  });
}
