import type { ChangeTool, DestructiveTool } from '../core/check-tool.ts';
import { messageOf } from '../core/errors.ts';
import { contentHash, derivedId } from '../core/ids.ts';
import { canonicalJson, type Json, toJsonText } from '../core/json.ts';
import { type Policy, policySchema } from '../core/policy.ts';
import { parse } from '../core/schema.ts';
import { clip } from '../core/text.ts';
import { type JsonText, type LineRow, type RunRow, writeText } from '../store/tables.ts';
import type { Context } from './context.ts';
import { LONGEST_ERROR } from './read.ts';
import { retrying, withTimeout } from './tool-runner.ts';

const LARGEST_PREVIEW_BYTES = 256 * 1024;

export type Change = Pick<LineRow, 'turn' | 'position' | 'seq' | 'via' | 'tool'> & { input: Json };

/** Throws with a message for the model and the approver. Call it in the tool's turn. */
export async function readPreview(signal: AbortSignal, tool: ChangeTool, line: LineRow): Promise<JsonText> {
  if (tool.effect !== 'destructive' || tool.preview === undefined) return 'null';
  try {
    const read = (signal: AbortSignal): unknown =>
      tool.preview?.(JSON.parse(line.input), { signal, runId: line.run_id });
    const preview = toJsonText(await retrying(tool, signal, read));
    if (Buffer.byteLength(preview) > LARGEST_PREVIEW_BYTES) throw new Error('it is larger than the limit of 256 KiB');
    return preview;
  } catch (error) {
    throw new Error(`Its preview could not be read: ${messageOf(error)}`);
  }
}

export function samePreview(preview: JsonText, line: LineRow): boolean {
  return canonicalJson(JSON.parse(preview)) === canonicalJson(JSON.parse(line.preview));
}

async function policyFor(tool: DestructiveTool, line: LineRow, requester: string | null): Promise<Policy> {
  const { approval } = tool;
  let stated: unknown;
  try {
    stated =
      typeof approval === 'function'
        ? await withTimeout(tool.timeout, () => approval(JSON.parse(line.input)))
        : approval;
  } catch (error) {
    throw new Error(`Its approval function failed: ${messageOf(error)}`);
  }
  const policy = parse(policySchema, stated);
  if (!policy.ok) throw new Error(`Its approval policy is not valid: ${policy.problem}.`);
  const approvers = policy.value.approvers.filter((approver) => approver !== requester);
  if (approvers.length >= policy.value.quorum) return { ...policy.value, approvers };
  throw new Error(
    `It cannot be approved: ${requester} started this run and so may not approve it, which leaves too few approvers.`,
  );
}

function keyFor(tool: ChangeTool, line: LineRow): JsonText | null {
  if (tool.key === undefined) return null;
  const key = tool.key(JSON.parse(line.input));
  if ((typeof key === 'string' && key !== '') || Number.isSafeInteger(key)) return JSON.stringify(String(key));
  throw new Error('Its key function must return a string that is not empty.');
}

/** Works out a line's key, policy and preview. If one of them cannot be had, the line has failed, with the cause. */
export async function draftLine(
  context: Context,
  run: RunRow,
  tool: ChangeTool | undefined,
  change: Change,
): Promise<LineRow> {
  const line: LineRow = {
    ...change,
    id: derivedId('ln', run.uid, change.turn, change.position, change.seq),
    revision: 1,
    run_id: run.id,
    input: JSON.stringify(change.input),
    call_hash: contentHash(change.tool, change.input),
    status: tool?.effect === 'write' ? 'approved' : 'pending',
    preview: 'null',
    policy: null,
    key: null,
    reason: null,
    approval_id: null,
    number: null,
    expires_at: null,
  };
  const { signal } = context;
  try {
    if (tool === undefined) throw new Error('The agent no longer has this tool.');
    const key = keyFor(tool, line);
    if (tool.effect === 'write') return { ...line, key };
    const policy = JSON.stringify(await policyFor(tool, line, run.requested_by));
    const preview = await context.tools.inTurn(tool, signal, () => readPreview(signal, tool, line));
    if (preview === undefined) throw signal.reason;
    return { ...line, key, policy, preview };
  } catch (error) {
    signal.throwIfAborted();
    return { ...line, status: 'failed', reason: writeText(clip(messageOf(error), LONGEST_ERROR)) };
  }
}
