import { setTimeout as sleep } from 'node:timers/promises';
import { markDone, markFailed, markUnknown } from '../approvals/ledger.ts';
import type { ChangeTool } from '../core/check-tool.ts';
import { isToolError, messageOf } from '../core/errors.ts';
import { toJsonText } from '../core/json.ts';
import { parseWith } from '../core/schema.ts';
import { clip } from '../core/text.ts';
import { claimKey, findEffect } from '../store/effects.ts';
import { addEvent } from '../store/events.ts';
import { enqueue } from '../store/outbox.ts';
import { withRun } from '../store/runs.ts';
import type { Db, EffectRow, JsonText, LineRow } from '../store/tables.ts';
import type { Services } from './context.ts';
import { LONGEST_ERROR } from './read.ts';
import { withTimeout } from './tool-runner.ts';

const FIRST_REPEAT_MS = 500;
const LONGEST_REPEAT_MS = 60_000;
const RECORD_ATTEMPTS = 8;

/** The change has happened, so nothing about its result can make it fail. */
export async function outputText(tool: ChangeTool, output: unknown): Promise<JsonText> {
  try {
    const parsed = tool.output && output !== undefined ? await parseWith(tool.output, output) : undefined;
    if (parsed?.ok === false) throw new Error(`it does not fit the output schema: ${parsed.problem}`);
    return toJsonText(parsed ? parsed.value : output);
  } catch (error) {
    return JSON.stringify(
      `The change was made. Its result is left out, since ${clip(messageOf(error), LONGEST_ERROR)}`,
    );
  }
}

/** An outcome lives only in this process, so it is worth waiting for a store that is briefly away. */
async function record(
  db: Db,
  { run_id, line_id }: EffectRow,
  change: (trx: Db, now: EffectRow) => Promise<void>,
): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await withRun(db, run_id, async (trx) => {
        const now = await findEffect(trx, line_id);
        if (now !== undefined) await change(trx, now);
      });
    } catch (error) {
      if (attempt === RECORD_ATTEMPTS) throw error;
      await sleep(100 * 2 ** attempt);
    }
  }
}

function isStillOurs(claimed: EffectRow, now: EffectRow): boolean {
  return now.status === 'running' && now.attempt === claimed.attempt;
}

/** A success is the truth whenever it arrives, and whatever was believed in the meantime. */
async function recordSuccess(
  db: Db,
  tool: ChangeTool,
  line: LineRow,
  claimed: EffectRow,
  output: unknown,
): Promise<void> {
  const text = await outputText(tool, output);
  await record(db, claimed, async (trx, now) => {
    if (isStillOurs(claimed, now)) return markDone(trx, now, text);
    if (now.attempt > claimed.attempt && !tool.idempotent) {
      const warning = `${line.tool} ${line.id}: attempt ${claimed.attempt} succeeded after reconcile said that it had not happened. Check for a duplicate, and raise the tool's settleTime`;
      await addEvent(trx, line.run_id, { kind: 'effect', subject: line.id, text: warning });
    }
    if (now.status === 'done') return;
    await claimKey(trx, line);
    await markDone(trx, now, text, 'its answer came late');
    await enqueue(trx, line.run_id, 'resolved', line.id);
  });
}

function recordError(db: Db, tool: ChangeTool, claimed: EffectRow, cause: unknown): Promise<void> {
  const endedAt = Date.now();
  const error = clip(messageOf(cause), LONGEST_ERROR);
  return record(db, claimed, async (trx, now) => {
    if (!isStillOurs(claimed, now)) return;
    // A ToolError speaks for this attempt alone.
    if (isToolError(cause) && now.in_doubt === 0) return markFailed(trx, now, error);
    const pause = tool.idempotent ? Math.min(FIRST_REPEAT_MS * 2 ** (now.attempt - 1), LONGEST_REPEAT_MS) : 0;
    await markUnknown(trx, now, { error, endedAt, recheckAt: endedAt + pause });
  });
}

/**
 * The one place where a `write` or `destructive` tool is called, with the stored arguments, under a claim that
 * is already on disk. Cancellation and shutdown do not reach the tool: only its timeout does.
 */
export async function attemptEffect(
  { db, log }: Services,
  tool: ChangeTool,
  line: LineRow,
  claimed: EffectRow,
): Promise<void> {
  let answer: Promise<unknown> | undefined;
  let output: unknown;
  try {
    if (Date.now() >= claimed.lease_until) throw new Error('The lease ran out before the tool could be called.');
    output = await withTimeout(tool.timeout, (signal) => {
      const context = { signal, runId: line.run_id, idempotencyKey: claimed.idempotency_key };
      answer = (async () => tool.run(JSON.parse(line.input), context))();
      return answer;
    });
  } catch (error) {
    answer
      ?.then(
        (late) => recordSuccess(db, tool, line, claimed, late),
        () => {},
      )
      .catch((fault: unknown) =>
        log(`Effect ${line.id} succeeded late, and that was not recorded: ${messageOf(fault)}`),
      );
    return recordError(db, tool, claimed, error);
  }
  return recordSuccess(db, tool, line, claimed, output);
}
