import { nextStepFor } from '../core/next-step.ts';
import { totalTokens } from '../core/price.ts';
import { isoTime, type Run } from '../core/records.ts';
import { compiledOnce, first } from './compiled.ts';
import { childrenOf } from './family.ts';
import { countLines } from './lines.ts';
import { procedureOf } from './runs.ts';
import { type Db, type RunRow, readText } from './tables.ts';
import { usageOf } from './turns.ts';

/** A script keeps its own count, so this does not grow with the size of its journal. */
const countCalls = compiledOnce((db, { runId }: { runId: string }) =>
  db.selectNoFrom((eb) => [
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
  ]),
);

async function countToolCalls(db: Db, runId: string): Promise<number> {
  const { direct, scripted, effects } = first(await countCalls(db, { runId }));
  return Number(direct) + Number(scripted) + Number(effects);
}

export async function describeRun(db: Db, row: RunRow): Promise<Run> {
  const { turns, tokens, dollars } = await usageOf(db, row.id);
  const run: Omit<Run, 'nextStep'> = {
    id: row.id,
    kind: row.kind,
    agent: row.agent,
    task: JSON.parse(row.task),
    procedure: procedureOf(row),
    input: JSON.parse(row.input ?? 'null'),
    requestedBy: row.requested_by,
    schedule: row.schedule,
    parentId: row.parent_id,
    childIds: await childrenOf(db, row.id),
    status: row.status,
    reason: row.reason,
    result: JSON.parse(row.result ?? 'null'),
    error: readText(row.error),
    lines: await countLines(db, row.id),
    modelCalls: turns,
    toolCalls: await countToolCalls(db, row.id),
    tokens: { ...tokens, total: totalTokens(tokens) },
    dollars,
    createdAt: isoTime(row.created_at),
    endedAt: row.ended_at === null ? null : isoTime(row.ended_at),
    prunedAt: row.pruned_at === null ? null : isoTime(row.pruned_at),
  };
  return { ...run, nextStep: nextStepFor(run) };
}
