import { messageOf } from '../core/errors.ts';
import { versionName } from '../core/procedure-records.ts';
import { recordOutcome } from '../promotion/lifecycle.ts';
import { promoteIfDue } from '../promotion/promote.ts';
import { recognise } from '../promotion/recognise.ts';
import { inTransaction } from '../promotion/registry.ts';
import { failedLines, reasonOf } from '../promotion/undone.ts';
import { rerun } from '../sandbox/rerun.ts';
import { SCRIPT_FORMAT } from '../sandbox/sandbox.ts';
import { procedureCalls } from '../store/calls.ts';
import { addEvent } from '../store/events.ts';
import { linesOfTurn } from '../store/lines.ts';
import { getRun, withRun } from '../store/runs.ts';
import type { RunRow } from '../store/tables.ts';
import type { Context } from './context.ts';

/** The run's work is done, so its workflow is not kept waiting for this for long. */
const MOST_ATTEMPTS = 5;

/** The procedures that the model called have failed, or not, by what became of their lines. */
async function judgeProcedures(context: Context, runId: string): Promise<void> {
  const { db } = context;
  for (const { turn, position, name, procedure_version: version } of await procedureCalls(db, runId)) {
    const lines = (await linesOfTurn(db, { runId, turn })).filter((line) => line.position === position);
    const [failed] = await failedLines(db, lines);
    if (version === null || lines.length === 0) continue;
    const error = failed && `${failed.tool} (${failed.id}) failed: ${reasonOf(failed)}`;
    await inTransaction(context, (inside) => recordOutcome(inside, { name, version }, error));
  }
}

async function learnFrom(context: Context, run: RunRow): Promise<void> {
  const { db, sandbox } = context;
  const agent = context.config.agents.get(run.agent);
  // A fork or a fallback is its parent's job over again, and would count that job twice.
  if (!agent?.promotion.enabled || run.status !== 'completed' || run.parent_id !== null) return;
  for (const id of await recognise(db, run, agent, SCRIPT_FORMAT)) {
    const made = await promoteIfDue(context, id, (recording, seen) => rerun(sandbox, recording, seen));
    if (made === undefined) continue;
    const text = made.ok
      ? `Its script is now the procedure ${versionName(made.value)}`
      : `Its script was not promoted: ${made.problem}`;
    await withRun(db, run.id, (trx) => addEvent(trx, run.id, { kind: 'script', text }));
  }
}

/** Counts a completed run's scripts, and promotes one that has now been written often enough. */
export async function learn(context: Context, { runId }: { runId: string }): Promise<void> {
  try {
    await learnFrom(context, await getRun(context.db, runId));
    await judgeProcedures(context, runId);
  } catch (error) {
    if (context.attempt < MOST_ATTEMPTS) throw error;
    context.log(`Run ${runId}: its scripts were not counted towards promotion: ${messageOf(error)}`);
  }
}
