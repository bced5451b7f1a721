import { sql } from 'kysely';
import type { CandidateRow, SightingRow } from './procedure-tables.ts';
import type { Db, JsonText } from './tables.ts';

/** Stores the candidate if it is new, and holds its row to the end of the transaction. */
export async function lockCandidate(
  trx: Db,
  row: Pick<CandidateRow, 'id' | 'agent' | 'name' | 'needed'>,
): Promise<void> {
  const { id, agent, name, needed } = row;
  await trx
    .insertInto('candidates')
    .values({ id, agent, name, needed, runs: 0, problem: null, updated_at: Date.now() })
    .onConflict((conflict) => conflict.column('id').doUpdateSet({ name, needed, updated_at: Date.now() }))
    .execute();
}

export function findCandidate(db: Db, id: string): Promise<CandidateRow | undefined> {
  return db.selectFrom('candidates').selectAll().where('id', '=', id).executeTakeFirst();
}

/** Those that are still counting, the furthest along first. */
export function countingCandidates(
  db: Db,
  {
    name,
    agent,
    after,
    limit,
  }: { name?: string | undefined; agent?: string | undefined; after?: CandidateRow | undefined; limit: number },
): Promise<CandidateRow[]> {
  let query = db.selectFrom('candidates').selectAll().where('runs', '>', 0);
  if (name !== undefined) query = query.where('name', '=', name);
  if (agent !== undefined) query = query.where('agent', '=', agent);
  if (after !== undefined) query = query.where(sql<boolean>`(runs, id) < (${after.runs}, ${after.id})`);
  return query.orderBy('runs', 'desc').orderBy('id', 'desc').limit(limit).execute();
}

async function count(trx: Db, id: string, more: number): Promise<void> {
  await trx
    .updateTable('candidates')
    .set((eb) => ({ runs: eb('runs', '+', more) }))
    .where('id', '=', id)
    .execute();
}

/** A run counts once. */
export async function insertSighting(trx: Db, sighting: SightingRow): Promise<void> {
  const { numInsertedOrUpdatedRows } = await trx
    .insertInto('sightings')
    .values(sighting)
    .onConflict((conflict) => conflict.doNothing())
    .executeTakeFirstOrThrow();
  if (numInsertedOrUpdatedRows === 1n) await count(trx, sighting.candidate_id, 1);
}

/** Oldest first. */
export async function latestSightings(db: Db, id: string, limit: number): Promise<SightingRow[]> {
  const rows = await db
    .selectFrom('sightings')
    .selectAll()
    .where('candidate_id', '=', id)
    .orderBy('seen_at', 'desc')
    .limit(limit)
    .execute();
  return rows.reverse();
}

/** Once it has made a version, a candidate counts from zero. */
export async function startAfresh(trx: Db, id: string): Promise<void> {
  await trx.deleteFrom('sightings').where('candidate_id', '=', id).execute();
  await trx.updateTable('candidates').set({ runs: 0, problem: null }).where('id', '=', id).execute();
}

export async function setProblem(db: Db, id: string, problem: JsonText | null): Promise<void> {
  await db.updateTable('candidates').set({ problem }).where('id', '=', id).execute();
}

export async function removeSightings(trx: Db, runId: string): Promise<void> {
  const removed = await trx.deleteFrom('sightings').where('run_id', '=', runId).returningAll().execute();
  for (const { candidate_id } of removed) await count(trx, candidate_id, -1);
}
