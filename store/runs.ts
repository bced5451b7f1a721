import { CountersignError } from '../core/errors.ts';
import { totalTokens } from '../core/price.ts';
import { isoTime, type Page, type Run, type RunStatus } from '../core/records.ts';
import { newestFirst, type Paging, toPage } from './paging.ts';
import { type Db, type RunRow, readText } from './tables.ts';
import { usageOf } from './turns.ts';

function found(row: RunRow | undefined, id: string): RunRow {
  if (row === undefined) {
    throw new CountersignError('not_found', `There is no run "${id}". \`countersign runs list\` shows the runs.`);
  }
  return row;
}

export async function getRun(db: Db, id: string): Promise<RunRow> {
  return found(await db.selectFrom('runs').selectAll().where('id', '=', id).executeTakeFirst(), id);
}

/**
 * A transaction that holds the run's row. Every change to a run's lines, approvals and effects is made in one,
 * so a decision, an expiry, a cancellation and a claim never interleave. `change` must touch only `trx`.
 */
export function withRun<T>(db: Db, id: string, change: (trx: Db, run: RunRow) => Promise<T>): Promise<T> {
  return db.transaction().execute(async (trx) => {
    const run = await trx
      .updateTable('runs')
      .set((eb) => ({ last_event: eb.ref('last_event') }))
      .where('id', '=', id)
      .returningAll()
      .executeTakeFirst();
    return change(trx, found(run, id));
  });
}

/** False if the id is taken. */
export async function insertRun(trx: Db, run: RunRow): Promise<boolean> {
  const { numInsertedOrUpdatedRows } = await trx
    .insertInto('runs')
    .values(run)
    .onConflict((conflict) => conflict.doNothing())
    .executeTakeFirstOrThrow();
  return numInsertedOrUpdatedRows === 1n;
}

export async function updateRun(trx: Db, id: string, change: Partial<RunRow>): Promise<void> {
  await trx.updateTable('runs').set(change).where('id', '=', id).execute();
}

export async function listRuns(
  db: Db,
  { status, agent, ...paging }: Paging & { status?: RunStatus | undefined; agent?: string | undefined },
): Promise<Page<RunRow>> {
  let query = db.selectFrom('runs').selectAll();
  if (status !== undefined) query = query.where('status', '=', status);
  if (agent !== undefined) query = query.where('agent', '=', agent);
  const rows = await newestFirst(db, query, { table: 'runs', time: 'created_at', id: 'id' }, paging);
  return toPage(rows, paging.limit, ({ id }) => id);
}

/** A script keeps its own count, so this does not grow with the size of its journal. */
async function countToolCalls(db: Db, runId: string): Promise<number> {
  const counts = await db
    .selectNoFrom((eb) => [
      eb
        .selectFrom('calls')
        .select(eb.fn.countAll().as('n'))
        .where('run_id', '=', runId)
        .where('seq', '=', 1)
        .where('via', '=', 'model')
        .as('direct'),
      eb
        .selectFrom('scripts')
        .select((scripts) => scripts.fn.sum('calls').as('n'))
        .where('run_id', '=', runId)
        .as('scripted'),
      eb.selectFrom('effects').select(eb.fn.countAll().as('n')).where('run_id', '=', runId).as('effects'),
    ])
    .executeTakeFirstOrThrow();
  return Number(counts.direct) + Number(counts.scripted) + Number(counts.effects);
}

export async function describeRun(db: Db, row: RunRow): Promise<Run> {
  const { turns, tokens, dollars } = await usageOf(db, row.id);
  return {
    id: row.id,
    agent: row.agent,
    task: JSON.parse(row.task),
    requestedBy: row.requested_by,
    status: row.status,
    reason: row.reason,
    result: readText(row.result),
    error: readText(row.error),
    modelCalls: turns,
    toolCalls: await countToolCalls(db, row.id),
    tokens: { ...tokens, total: totalTokens(tokens) },
    dollars,
    createdAt: isoTime(row.created_at),
    endedAt: row.ended_at === null ? null : isoTime(row.ended_at),
  };
}
