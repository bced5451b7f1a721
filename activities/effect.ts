import { claim, hold, refuseLine } from '../approvals/ledger.ts';
import { openApproval } from '../approvals/open.ts';
import type { ChangeTool } from '../core/check-tool.ts';
import { messageOf } from '../core/errors.ts';
import { hasEnded } from '../core/records.ts';
import { clip } from '../core/text.ts';
import { findEffect } from '../store/effects.ts';
import { getLine, setLineStatus } from '../store/lines.ts';
import { getRun, withRun } from '../store/runs.ts';
import { type Db, type JsonText, type LineRow, type RunRow, writeText } from '../store/tables.ts';
import { attemptEffect } from './attempt.ts';
import { agentOf, type Context } from './context.ts';
import { readPreview, samePreview } from './draft-line.ts';
import { changeTool } from './gate.ts';
import { LONGEST_ERROR } from './read.ts';
import { ifUnchanged, outwait, recover } from './recover.ts';

/** Acts on a line only if it is still the approved revision, and no attempt has claimed it. */
function ifUnclaimed<T>(
  db: Db,
  read: LineRow,
  change: (trx: Db, run: RunRow, line: LineRow) => Promise<T>,
): Promise<T | undefined> {
  return withRun(db, read.run_id, async (trx, run) => {
    const line = await getLine(trx, read.id);
    const same = line.status === 'approved' && line.revision === read.revision && line.input === read.input;
    return same && !hasEnded(run.status) && !(await findEffect(trx, line.id)) ? change(trx, run, line) : undefined;
  });
}

function fail(db: Db, line: LineRow, reason: string): Promise<void> {
  return ifUnclaimed(db, line, (trx) =>
    refuseLine(trx, line, { status: 'failed', reason: clip(reason, LONGEST_ERROR) }),
  );
}

async function askAgain(trx: Db, line: LineRow, preview: JsonText): Promise<void> {
  await setLineStatus(trx, [line.id], 'superseded', 'Its preview changed after it was approved, so it was not run.');
  const reason = writeText(
    `This was approved before, and its preview has changed since. It was: ${clip(line.preview, 1000)}`,
  );
  await openApproval(trx, [{ ...line, revision: line.revision + 1, preview, reason }], '');
}

async function firstAttempt(context: Context, tool: ChangeTool, line: LineRow): Promise<void> {
  const { db, signal } = context;
  let preview: JsonText;
  try {
    preview = await readPreview(signal, tool, line);
  } catch (error) {
    signal.throwIfAborted();
    return fail(db, line, messageOf(error));
  }
  if (!samePreview(preview, line)) return ifUnclaimed(db, line, (trx) => askAgain(trx, line, preview));

  const claimed = await ifUnclaimed(db, line, (trx, run, stored) => claim(trx, run, stored, tool));
  if (claimed !== undefined) await attemptEffect(context, tool, line, claimed);
}

/**
 * Takes one line one step further through the ledger. It is safe to call at any time, any number of times and
 * for any line: what it does depends on the store alone.
 */
export async function runEffect(context: Context, { lineId }: { runId: string; lineId: string }): Promise<void> {
  const { db, signal } = context;
  const line = await getLine(db, lineId);
  const effect = await findEffect(db, lineId);
  if (effect?.status === 'running') return outwait(context, effect);
  const due =
    effect === undefined ? line.status === 'approved' : effect.status === 'unknown' && effect.recheck_at !== null;
  if (!due) return;

  const tool = changeTool(agentOf(context, await getRun(db, line.run_id)), line.tool);
  if (tool === undefined) {
    if (effect === undefined) return fail(db, line, 'The agent no longer has this tool.');
    return ifUnchanged(db, effect, (trx) => hold(trx, effect, 'the agent no longer has this tool'));
  }
  await context.tools.inTurn(tool, signal, () =>
    effect ? recover(context, tool, line, effect) : firstAttempt(context, tool, line),
  );
}
