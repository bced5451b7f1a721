import type { Tokens } from '../core/price.ts';
import type { TurnRef } from '../core/steps.ts';
import type { Db, JsonText, TurnRow } from './tables.ts';

export async function findPrompt(db: Db, runId: string): Promise<JsonText | undefined> {
  return (await db.selectFrom('prompts').select('prompt').where('run_id', '=', runId).executeTakeFirst())?.prompt;
}

/** The first one stored wins. */
export async function insertPrompt(db: Db, runId: string, prompt: JsonText): Promise<void> {
  await db
    .insertInto('prompts')
    .values({ run_id: runId, prompt })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

export function findTurn(db: Db, { runId, turn }: TurnRef): Promise<TurnRow | undefined> {
  return db.selectFrom('turns').selectAll().where('run_id', '=', runId).where('turn', '=', turn).executeTakeFirst();
}

export async function insertTurn(trx: Db, turn: TurnRow): Promise<void> {
  await trx.insertInto('turns').values(turn).execute();
}

/** The first results stored win: the transcript is append-only. */
export async function sealTurn(db: Db, { runId, turn }: TurnRef, results: JsonText): Promise<void> {
  await db
    .updateTable('turns')
    .set({ results })
    .where('run_id', '=', runId)
    .where('turn', '=', turn)
    .where('results', 'is', null)
    .execute();
}

export function turnsBefore(db: Db, { runId, turn }: TurnRef): Promise<Pick<TurnRow, 'content' | 'results'>[]> {
  return db
    .selectFrom('turns')
    .select(['content', 'results'])
    .where('run_id', '=', runId)
    .where('turn', '<', turn)
    .orderBy('turn')
    .execute();
}

export interface Usage {
  turns: number;
  tokens: Tokens;
  dollars: number | null;
}

export async function usageOf(db: Db, runId: string): Promise<Usage> {
  const sums = await db
    .selectFrom('turns')
    .select(({ fn }) => [
      fn.countAll().as('turns'),
      fn.count('microdollars').as('priced'),
      fn.sum('input_tokens').as('input'),
      fn.sum('cache_write_tokens').as('cacheWrite'),
      fn.sum('cache_read_tokens').as('cacheRead'),
      fn.sum('output_tokens').as('output'),
      fn.sum('microdollars').as('microdollars'),
    ])
    .where('run_id', '=', runId)
    .executeTakeFirstOrThrow();
  return {
    turns: Number(sums.turns),
    tokens: {
      input: Number(sums.input),
      cacheWrite: Number(sums.cacheWrite),
      cacheRead: Number(sums.cacheRead),
      output: Number(sums.output),
    },
    dollars: Number(sums.priced) === Number(sums.turns) ? Number(sums.microdollars) / 1e6 : null,
  };
}
