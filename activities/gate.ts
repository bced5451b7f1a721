import { openApproval } from '../approvals/open.ts';
import { todaysPolicies } from '../approvals/policies.ts';
import { review } from '../approvals/review.ts';
import { transact } from '../approvals/transaction.ts';
import { catchUp, dueAt, isReady } from '../approvals/transitions.ts';
import { hasEnded } from '../core/records.ts';
import type { TurnRef } from '../core/steps.ts';
import { openLines, pendingLines, takeUnaskedLines, turnHasLines } from '../store/lines.ts';
import { getRun } from '../store/runs.ts';
import type { Context } from './context.ts';
import { makeLines } from './lines.ts';

export type GateState =
  | { kind: 'settled' }
  | {
      kind: 'open';
      /** Lines for which an effect activity has something to do. */
      ready: string[];
      /** When to look again if nothing wakes the run; null to wait for a person without end. */
      waitMs: number | null;
    };

/** Between two rounds of this many effects, the workflow can start a new history. */
const LINES_IN_A_ROUND = 200;

/** Makes the turn's changes into lines if they are not yet, does what the clock calls for, and says where they stand. */
export async function readGate(context: Context, ref: TurnRef): Promise<GateState> {
  const { db, config } = context;
  const run = await getRun(db, ref.runId);
  if (hasEnded(run.status)) return { kind: 'settled' };
  if (!(await turnHasLines(db, ref))) await makeLines(context, run, ref);
  const policies = await todaysPolicies(config, run, await pendingLines(db, run.id));

  return transact(context, run.id, async (tx): Promise<GateState> => {
    const open = await catchUp(tx);
    if (!open.some((line) => isReady(line, Date.now())))
      await openApproval(tx, config, await takeUnaskedLines(tx.trx, run.id), '');
    const pending = (await openLines(tx.trx, run.id)).filter(({ status }) => status === 'pending');
    const moments: number[] = [];
    for (const approvalId of new Set(pending.flatMap(({ approval_id }) => approval_id ?? []))) {
      moments.push((await review(tx, config, approvalId, { policies })).nextAt);
    }

    const lines = await catchUp(tx);
    if (lines.length === 0) return { kind: 'settled' };
    const now = Date.now();
    const next = [...moments, ...lines.map(dueAt)].reduce((a, b) => Math.min(a, b));
    const ready = lines.filter((line) => isReady(line, now)).slice(0, LINES_IN_A_ROUND);
    return {
      kind: 'open',
      ready: ready.map(({ id }) => id),
      waitMs: Number.isFinite(next) ? Math.max(next - now, 1) : null,
    };
  });
}

/** For a run that was cancelled in Temporal itself. It goes by what Temporal says now: the run may have been replayed since. */
export function recordCancellation(context: Context, { runId }: { runId: string }): Promise<void> {
  return context.confirmAlive(runId);
}
