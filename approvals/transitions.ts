import { type ApprovalStatus, hasEnded, type RunEnd, type WaitReason } from '../core/records.ts';
import { count } from '../core/text.ts';
import { setApprovalStatus, signaturesOfApproval } from '../store/approvals.ts';
import { addEvent } from '../store/events.ts';
import { linesOfApproval, type OpenLine, openLines, setLineStatus } from '../store/lines.ts';
import { updateRun } from '../store/runs.ts';
import { type Db, type RunRow, writeText } from '../store/tables.ts';
import { approvedAt } from './signatures.ts';

// Each of these is called inside `withRun`.

/** Once none of its lines is pending, an approval takes the status that says what people answered. */
export async function closeIfAnswered(trx: Db, approvalId: string): Promise<void> {
  const lines = await linesOfApproval(trx, approvalId);
  if (lines.some(({ status }) => status === 'pending')) return;
  const signatures = await signaturesOfApproval(trx, approvalId);
  const approved = lines.filter((line) => approvedAt(line, signatures.get(line.id) ?? []) !== undefined).length;

  let status: ApprovalStatus = approved === lines.length ? 'approved' : 'partly_approved';
  if (approved === 0) {
    const ends = ['rejected', 'cancelled'] as const;
    status = ends.find((end) => lines.some((line) => line.status === end)) ?? 'expired';
  }
  await setApprovalStatus(trx, approvalId, status);
}

function approvalsOf(lines: OpenLine[]): Set<string> {
  return new Set(lines.flatMap(({ approval_id }) => approval_id ?? []));
}

function idsOf(lines: OpenLine[]): string[] {
  return lines.map(({ id }) => id);
}

/** A line is ready when a worker has something to do for it. */
export function isReady({ status, effect_status, recheck_at }: OpenLine, now: number): boolean {
  return status === 'approved' && (effect_status !== 'unknown' || (recheck_at !== null && recheck_at <= now));
}

function waitReason(open: OpenLine[], now: number): WaitReason | null {
  if (open.some((line) => isReady(line, now))) return null;
  if (open.some((line) => line.effect_status === 'unknown' && line.recheck_at === null)) return 'unknown_effect';
  return open.some(({ status }) => status === 'pending') ? 'approval' : null;
}

/** Expires the lines that are overdue and sets the run's status. Returns the lines that are still open. */
export async function catchUp(trx: Db, run: RunRow): Promise<OpenLine[]> {
  if (hasEnded(run.status)) return [];
  const now = Date.now();
  const lines = await openLines(trx, run.id);
  const isOverdue = (line: OpenLine): boolean => line.status === 'pending' && (line.expires_at ?? now) <= now;

  const overdue = lines.filter(isOverdue);
  await setLineStatus(trx, idsOf(overdue), 'expired', 'It was not approved in time.');
  for (const subject of approvalsOf(overdue)) {
    await closeIfAnswered(trx, subject);
    const expired = overdue.filter(({ approval_id }) => approval_id === subject).length;
    await addEvent(trx, run.id, { kind: 'approval', subject, text: `${count(expired, 'line')} of ${subject} expired` });
  }

  const open = lines.filter((line) => !isOverdue(line));
  const reason = waitReason(open, now);
  await updateRun(trx, run.id, { status: reason === null ? 'running' : 'waiting', reason });
  return open;
}

/** Ends a run, unless it has ended, and voids every line that has not begun, signed or not. */
export async function endRun(trx: Db, run: RunRow, end: RunEnd): Promise<void> {
  if (hasEnded(run.status)) return;
  const unused = (await openLines(trx, run.id)).filter(({ effect_status }) => effect_status === null);
  const reason = end.status === 'cancelled' ? 'The run was cancelled.' : 'The run ended first.';
  await setLineStatus(trx, idsOf(unused), 'cancelled', reason);
  for (const approvalId of approvalsOf(unused)) await closeIfAnswered(trx, approvalId);

  await updateRun(trx, run.id, {
    status: end.status,
    reason: end.status === 'failed' ? end.reason : null,
    error: writeText(end.status === 'failed' ? end.error : null),
    result: writeText(end.status === 'completed' ? end.result : null),
    ended_at: Date.now(),
  });
  const text = end.status === 'failed' ? `Run failed: ${end.error}` : `Run ${end.status}`;
  await addEvent(trx, run.id, { kind: 'run', text });
}
