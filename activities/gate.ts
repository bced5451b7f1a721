import pLimit from 'p-limit';
import { keyTaken } from '../approvals/ledger.ts';
import { openApproval } from '../approvals/open.ts';
import { catchUp, endRun, isReady } from '../approvals/transitions.ts';
import type { Agent } from '../core/agent.ts';
import { type ChangeTool, SCRIPT_TOOL } from '../core/check-tool.ts';
import { hasEnded } from '../core/records.ts';
import type { TurnRef } from '../core/steps.ts';
import { unmailedApprovals } from '../store/approvals.ts';
import { findDirectCall, findScript } from '../store/calls.ts';
import { keyHolder } from '../store/effects.ts';
import { addEvent } from '../store/events.ts';
import { insertLines, rejectedCalls, turnHasLines } from '../store/lines.ts';
import { getRun, withRun } from '../store/runs.ts';
import { type Db, type LineRow, type RunRow, readText, type TurnRow, writeText } from '../store/tables.ts';
import { recordDirectCall } from './call.ts';
import { parseChange } from './change-arguments.ts';
import { agentOf, type Context } from './context.ts';
import { type Change, draftLine } from './draft-line.ts';
import { failure } from './read.ts';
import type { ProposedLine } from './script.ts';
import { getTurn, runnableUsesOf, textOf } from './tool-uses.ts';

export type GateState =
  | { kind: 'settled' }
  | {
      kind: 'open';
      /** Lines for which an effect activity has something to do. */
      ready: string[];
      /** Approvals whose mail has not all gone out. */
      unmailed: string[];
      /** When to look again if nothing wakes the run; null to wait for a person without end. */
      waitMs: number | null;
    };

/** Between two rounds of this many effects, the workflow can start a new history. */
const LINES_IN_A_ROUND = 200;
const DRAFTS_AT_ONCE = 32;

export function changeTool(agent: Agent, name: string): ChangeTool | undefined {
  const tool = agent.tools.get(name);
  return tool?.effect === 'read' ? undefined : tool;
}

/** The turn's direct changes and its scripts' proposals. Invalid arguments become a failed call, not a line. */
async function changesOf(db: Db, ref: TurnRef, turn: TurnRow, agent: Agent): Promise<Change[]> {
  const changes: Change[][] = [];
  for (const use of runnableUsesOf(turn)) {
    const step = { ...ref, position: use.position };
    const place = { turn: ref.turn, position: use.position };
    const tool = changeTool(agent, use.name);
    if (use.name === SCRIPT_TOOL) {
      const lines: ProposedLine[] = JSON.parse((await findScript(db, step))?.lines ?? '[]');
      changes.push(lines.map((line, index) => ({ ...place, ...line, seq: index + 1, via: 'script' })));
    } else if (tool !== undefined && !(await findDirectCall(db, step))) {
      const args = await parseChange(tool, use.input);
      if (args.ok) changes.push([{ ...place, tool: tool.name, input: args.value, seq: 1, via: 'model' }]);
      else {
        const call = { use, outcome: failure(args.problem), startedAt: Date.now() };
        await withRun(db, ref.runId, (trx) => recordDirectCall(trx, step, call));
      }
    }
  }
  return changes.flat();
}

/** Nobody is asked for a line that was rejected earlier in the run, or that its key says is done. */
async function screen(trx: Db, runId: string, drafts: LineRow[]): Promise<LineRow[]> {
  const rejected = await rejectedCalls(trx, runId);
  const lines: LineRow[] = [];
  for (const line of drafts) {
    const holder = await keyHolder(trx, line);
    const rejection = rejected.get(line.call_hash);
    if (rejection !== undefined) {
      lines.push({
        ...line,
        status: 'rejected',
        reason: writeText(`Asked for earlier in this run. ${readText(rejection)}`),
      });
    } else if (holder?.status === 'done') {
      lines.push({ ...line, status: 'failed', reason: writeText(keyTaken(line, holder)) });
    } else lines.push(line);
  }
  return lines;
}

async function openGate(context: Context, run: RunRow, ref: TurnRef): Promise<void> {
  const { db } = context;
  const agent = agentOf(context, run);
  const turn = await getTurn(db, ref);
  const drafts = await pLimit(DRAFTS_AT_ONCE).map(await changesOf(db, ref, turn, agent), (change) => {
    // What a script proposed always goes to a person, even if its tool has since become a `write`.
    const tool = changeTool(agent, change.tool);
    return draftLine(context, run, change.via === 'script' && tool?.effect === 'write' ? undefined : tool, change);
  });

  await withRun(db, run.id, async (trx, { status }) => {
    if (hasEnded(status) || (await turnHasLines(trx, ref))) return;
    const lines = await screen(trx, run.id, drafts);
    const unasked = lines.filter((line) => line.status !== 'pending');
    await insertLines(trx, unasked);
    for (const { id, tool, reason } of unasked.filter((line) => line.reason !== null)) {
      await addEvent(trx, run.id, { kind: 'effect', subject: id, text: `${tool} was not run: ${readText(reason)}` });
    }
    await openApproval(
      trx,
      lines.filter((line) => line.status === 'pending'),
      textOf(turn),
    );
  });
}

/** Makes the turn's changes into lines if they are not yet, and reads from the store where they stand. */
export async function readGate(context: Context, ref: TurnRef): Promise<GateState> {
  const { db } = context;
  if (!(await turnHasLines(db, ref))) {
    const run = await getRun(db, ref.runId);
    if (!hasEnded(run.status)) await openGate(context, run, ref);
  }

  const lines = (await withRun(db, ref.runId, catchUp)).filter(({ turn }) => turn === ref.turn);
  if (lines.length === 0) return { kind: 'settled' };
  const now = Date.now();
  const next = lines
    .map((line) => (line.status === 'pending' ? line.expires_at : line.recheck_at) ?? Number.POSITIVE_INFINITY)
    .reduce((a, b) => Math.min(a, b));
  return {
    kind: 'open',
    ready: lines
      .filter((line) => isReady(line, now))
      .slice(0, LINES_IN_A_ROUND)
      .map(({ id }) => id),
    unmailed: await unmailedApprovals(db, ref.runId),
    waitMs: Number.isFinite(next) ? Math.max(next - now, 1) : null,
  };
}

/** For a run that was cancelled in Temporal itself. */
export async function recordCancellation({ db }: Context, { runId }: { runId: string }): Promise<void> {
  await withRun(db, runId, (trx, run) => endRun(trx, run, { status: 'cancelled' }));
}
