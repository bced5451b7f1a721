import type { ChangeTool } from '../core/check-tool.ts';
import { formatDuration } from '../core/duration.ts';
import { idempotencyKey } from '../core/ids.ts';
import { hasEnded } from '../core/records.ts';
import { signaturesOfLine } from '../store/approvals.ts';
import { claimKey, insertEffect, keyHolder, releaseKey, updateEffect } from '../store/effects.ts';
import { addEvent } from '../store/events.ts';
import { setLineStatus } from '../store/lines.ts';
import { type Db, type EffectRow, type JsonText, type LineRow, type RunRow, writeText } from '../store/tables.ts';
import { approvedAt, policyOf } from './signatures.ts';

// The ledger's transitions. Each is called inside `withRun`, with rows read in that transaction.

export interface Refusal {
  status: 'failed' | 'expired' | 'cancelled';
  reason: string;
}

/** Why the tool may not be called for this line now. It goes by the signatures, not by the line's status. */
export async function refusalOf(trx: Db, run: RunRow, line: LineRow, tool: ChangeTool): Promise<Refusal | undefined> {
  if (hasEnded(run.status)) return { status: 'cancelled', reason: 'The run ended first.' };
  const policy = policyOf(line);
  if (tool.effect === 'write' && policy === null) return undefined;

  const since = approvedAt(line, await signaturesOfLine(trx, line));
  if (policy === null || since === undefined) {
    return { status: 'failed', reason: 'No stored approval covers these exact arguments.' };
  }
  if (Date.now() <= since + policy.validFor) return undefined;
  return {
    status: 'expired',
    reason: `It was approved, and could not be run within ${formatDuration(policy.validFor)}.`,
  };
}

export async function refuseLine(trx: Db, line: LineRow, { status, reason }: Refusal): Promise<void> {
  await setLineStatus(trx, [line.id], status, reason);
  await addEvent(trx, line.run_id, { kind: 'effect', subject: line.id, text: `${line.tool} was not run: ${reason}` });
}

export function keyTaken(line: Pick<LineRow, 'tool' | 'key'>, holder: EffectRow | undefined): string {
  const where = holder === undefined ? '' : ` by effect ${holder.line_id} of run ${holder.run_id} (${holder.status})`;
  return `${line.tool} runs only once for the key ${line.key}, and that key is taken${where}.`;
}

function lease(tool: ChangeTool): Pick<EffectRow, 'status' | 'lease_until' | 'settled_at' | 'recheck_at'> {
  const lease_until = Date.now() + tool.timeout;
  return { status: 'running', lease_until, settled_at: lease_until + tool.settleTime, recheck_at: null };
}

/** Claims the first attempt, with the line's key, or gives the line the status that says why not. */
export async function claim(trx: Db, run: RunRow, line: LineRow, tool: ChangeTool): Promise<EffectRow | undefined> {
  let refusal = await refusalOf(trx, run, line, tool);
  if (refusal === undefined && !(await claimKey(trx, line))) {
    refusal = { status: 'failed', reason: keyTaken(line, await keyHolder(trx, line)) };
  }
  if (refusal !== undefined) {
    await refuseLine(trx, line, refusal);
    return undefined;
  }
  const now = Date.now();
  const effect: EffectRow = {
    ...lease(tool),
    line_id: line.id,
    revision: line.revision,
    run_id: run.id,
    tool: line.tool,
    idempotency_key: idempotencyKey(run.uid, line.id),
    attempt: 1,
    in_doubt: 0,
    output: null,
    error: null,
    resolved_by: null,
    started_at: now,
    updated_at: now,
  };
  await insertEffect(trx, effect);
  return effect;
}

export function claimAgain(trx: Db, effect: EffectRow, tool: ChangeTool, inDoubt: boolean): Promise<EffectRow> {
  return updateEffect(trx, effect.line_id, { ...lease(tool), attempt: effect.attempt + 1, in_doubt: inDoubt ? 1 : 0 });
}

async function report(trx: Db, { run_id, line_id, tool }: EffectRow, text: string): Promise<void> {
  await addEvent(trx, run_id, { kind: 'effect', subject: line_id, text: `${tool} ${line_id} ${text}` });
}

/** `how` says who or what found it so, if that was not the tool's own answer. */
export async function markDone(trx: Db, effect: EffectRow, output: JsonText, how = ''): Promise<void> {
  await updateEffect(trx, effect.line_id, { status: 'done', output, error: null, in_doubt: 0, recheck_at: null });
  await report(trx, effect, `done${how && ` (${how})`}`);
}

/** Only for an effect that is known not to have happened. */
export async function markFailed(trx: Db, effect: EffectRow, error: string): Promise<void> {
  await updateEffect(trx, effect.line_id, { status: 'failed', error: writeText(error), in_doubt: 0, recheck_at: null });
  await releaseKey(trx, effect.line_id);
  await report(trx, effect, `failed: ${error}`);
}

/** The attempt is over, one way or another, at `endedAt`. The effect is looked at again at `recheckAt`. */
export async function markUnknown(
  trx: Db,
  effect: EffectRow,
  { error, endedAt, recheckAt }: { error: string; endedAt: number; recheckAt: number },
): Promise<void> {
  const settled_at = endedAt + (effect.settled_at - effect.lease_until);
  const change = { error: writeText(error), lease_until: endedAt, settled_at, recheck_at: recheckAt };
  await updateEffect(trx, effect.line_id, { status: 'unknown', in_doubt: 1, ...change });
  await report(trx, effect, `has an unknown outcome: ${error}`);
}

export async function hold(trx: Db, effect: EffectRow, why: string): Promise<void> {
  await updateEffect(trx, effect.line_id, { recheck_at: null });
  await report(trx, effect, `is held, since ${why}. Find out what happened, then use \`countersign effects resolve\``);
}
