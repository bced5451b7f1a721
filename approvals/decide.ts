import { type Channel, hasEnded, type Verdict } from '../core/records.ts';
import { count, formatTime } from '../core/text.ts';
import { decisionsOf, getApproval, insertDecision, signaturesOfApproval } from '../store/approvals.ts';
import { addEvent } from '../store/events.ts';
import { linesOfApproval, setLineStatus } from '../store/lines.ts';
import { enqueue } from '../store/outbox.ts';
import { withRun } from '../store/runs.ts';
import {
  type Db,
  type LineRow,
  type OutboxRow,
  type RequestRow,
  type RunRow,
  type SignatureRow,
  writeText,
} from '../store/tables.ts';
import { approvedAt, lineHash, shownIn } from './signatures.ts';
import { catchUp, closeIfAnswered } from './transitions.ts';

export const LONGEST_REASON = 4000;

export interface Answer {
  verdict: Verdict;
  channel: Channel;
  reason?: string | undefined;
  /** Numbers of lines to reject while approving the rest. */
  except?: readonly number[] | undefined;
}

export type Decided = { kind: 'stored'; wake: OutboxRow } | { kind: 'refused'; why: string };

export function pastTense(verdict: Verdict): string {
  return verdict === 'approve' ? 'approved' : 'rejected';
}

async function whyClosed(trx: Db, run: RunRow, request: RequestRow, lines: LineRow[]): Promise<string> {
  const expired = lines.find(({ status }) => status === 'expired');
  if (expired?.expires_at) return `This request expired on ${formatTime(expired.expires_at)}.`;
  if (lines.some(({ status }) => status === 'cancelled') && hasEnded(run.status)) {
    return `The run behind this request ${run.status === 'cancelled' ? 'was cancelled' : 'has ended'}.`;
  }
  const answers = (await decisionsOf(trx, request.approval_id)).map(({ approver, verdict }) => {
    return `${approver} ${pastTense(verdict)}`;
  });
  return `This request has already been decided: ${answers.join(', ')}.`;
}

async function record(trx: Db, request: RequestRow, lines: LineRow[], answer: Answer): Promise<SignatureRow[]> {
  const { approver, approval_id } = request;
  const struck = new Set(answer.except);
  const created_at = Date.now();
  const signatures = lines.map((line): SignatureRow => {
    const verdict = struck.has(line.number ?? 0) ? 'reject' : answer.verdict;
    const { id: line_id, revision } = line;
    return { line_id, revision, approver, approval_id, verdict, hash: lineHash(line), created_at };
  });
  const { verdict, channel } = answer;
  const reason = writeText(answer.reason);
  await insertDecision(
    trx,
    { request_id: request.id, approval_id, approver, verdict, channel, reason, created_at },
    signatures,
  );
  return signatures;
}

/**
 * The one function that decides, for every channel. The caller has established who is answering; this checks
 * what they may decide, stores the decision, and queues the signal that wakes the run, all in one transaction.
 */
export async function decide(db: Db, request: RequestRow, answer: Answer): Promise<Decided> {
  const { approver, approval_id } = request;
  const { run_id } = await getApproval(db, approval_id);

  return withRun(db, run_id, async (trx, run): Promise<Decided> => {
    const own = (await decisionsOf(trx, approval_id)).find(({ request_id }) => request_id === request.id);
    if (own !== undefined) {
      return {
        kind: 'refused',
        why: `${approver} already ${pastTense(own.verdict)} this on ${formatTime(own.created_at)}.`,
      };
    }

    await catchUp(trx, run);
    const hashes = new Map(shownIn(request).map(([id, , hash]) => [id, hash]));
    const shown = (await linesOfApproval(trx, approval_id)).filter((line) => hashes.get(line.id) === lineHash(line));
    if (shown.length < hashes.size)
      return { kind: 'refused', why: 'The lines have changed since this request was made.' };
    const open = shown.filter(({ status }) => status === 'pending');
    if (open.length === 0) return { kind: 'refused', why: await whyClosed(trx, run, request, shown) };

    const numbers = new Set(open.map(({ number }) => number));
    const stray = answer.except?.find((number) => !numbers.has(number));
    if (stray !== undefined) return { kind: 'refused', why: `Line ${stray} is not one that waits for ${approver}.` };

    const signed = await record(trx, request, open, answer);
    const rejected = signed.filter(({ verdict }) => verdict === 'reject').map(({ line_id }) => line_id);
    await setLineStatus(
      trx,
      rejected,
      'rejected',
      `Rejected by ${approver}${answer.reason ? `: ${answer.reason}` : '.'}`,
    );
    const signatures = await signaturesOfApproval(trx, approval_id);
    const approved = open.filter((line) => approvedAt(line, signatures.get(line.id) ?? []) !== undefined);
    await setLineStatus(
      trx,
      approved.map(({ id }) => id),
      'approved',
      null,
    );
    await closeIfAnswered(trx, approval_id);

    const parts = [];
    if (rejected.length < open.length) parts.push(`approved ${count(open.length - rejected.length, 'line')}`);
    if (rejected.length > 0) parts.push(`rejected ${count(rejected.length, 'line')}`);
    const text = `${approver} ${parts.join(' and ')} (${answer.channel})${answer.reason ? `: ${answer.reason}` : ''}`;
    await addEvent(trx, run_id, { kind: 'decision', subject: approval_id, text });
    await catchUp(trx, run);
    return { kind: 'stored', wake: await enqueue(trx, run_id, 'decided', approval_id) };
  });
}
