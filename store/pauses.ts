import { LIVE_STATUSES } from '../core/records.ts';
import { compiledOnce } from './compiled.ts';
import type { Db, PauseRow } from './tables.ts';

/** No agent can have this name. */
export const ALL_AGENTS = '*';

const pausesOf = compiledOnce((db, { agent }: { agent: string }) =>
  db.selectFrom('pauses').select('agent').where('agent', 'in', [agent, ALL_AGENTS]),
);

export async function isPaused(db: Db, agent: string): Promise<boolean> {
  return (await pausesOf(db, { agent })).length > 0;
}

export function listPauses(db: Db): Promise<PauseRow[]> {
  return db.selectFrom('pauses').selectAll().orderBy('agent').execute();
}

/** False if that pause is there already. */
export async function insertPause(trx: Db, row: PauseRow): Promise<boolean> {
  const { numInsertedOrUpdatedRows } = await trx
    .insertInto('pauses')
    .values(row)
    .onConflict((conflict) => conflict.doNothing())
    .executeTakeFirstOrThrow();
  return numInsertedOrUpdatedRows === 1n;
}

/** Lifts one agent's pause, or every pause. */
export function removePauses(trx: Db, agent: string | undefined): Promise<PauseRow[]> {
  const query = trx.deleteFrom('pauses').returningAll();
  return (agent === undefined ? query : query.where('agent', '=', agent)).execute();
}

/** The live runs that a pause may have held. */
export async function runsWithApprovedLines(db: Db, agent: string | undefined): Promise<string[]> {
  let query = db
    .selectFrom('runs')
    .select('id')
    .where('status', 'in', LIVE_STATUSES)
    .where((eb) =>
      eb.exists(
        eb.selectFrom('lines').select('seq').whereRef('run_id', '=', 'runs.id').where('lines.status', '=', 'approved'),
      ),
    );
  if (agent !== undefined) query = query.where('agent', '=', agent);
  return (await query.execute()).map(({ id }) => id);
}
