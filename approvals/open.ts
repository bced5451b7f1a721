import { derivedId, randomId } from '../core/ids.ts';
import { count } from '../core/text.ts';
import { insertApproval } from '../store/approvals.ts';
import { countCalls } from '../store/calls.ts';
import { addEvent } from '../store/events.ts';
import { insertLines } from '../store/lines.ts';
import type { Db, LineRow, RequestRow } from '../store/tables.ts';
import { lineHash, policyOf, type Shown } from './signatures.ts';
import { REQUEST_ID_LENGTH } from './token.ts';

/** Stores lines that need signatures as one approval, with one request for each person whom a policy names. */
export async function openApproval(trx: Db, lines: LineRow[], modelNote: string): Promise<void> {
  const [first] = lines;
  if (first === undefined) return;
  const { run_id, turn } = first;
  const id = derivedId('ap', first.id, first.revision);
  const now = Date.now();

  const asked = new Map<string, { shown: Shown[]; expires_at: number }>();
  const numbered = lines.map((line, index): LineRow => {
    const policy = policyOf(line);
    if (policy === null) throw new Error(`Line ${line.id} has no policy, so nobody can be asked for it.`);
    const expires_at = now + policy.expiresAfter;
    const shown: Shown = [line.id, line.revision, lineHash(line)];
    for (const approver of policy.approvers) {
      const request = asked.get(approver) ?? { shown: [], expires_at };
      request.shown.push(shown);
      request.expires_at = Math.max(request.expires_at, expires_at);
      asked.set(approver, request);
    }
    return { ...line, status: 'pending', approval_id: id, number: index + 1, expires_at };
  });
  const requests = [...asked].map(
    ([approver, { shown, expires_at }]): RequestRow => ({
      id: randomId(REQUEST_ID_LENGTH),
      approval_id: id,
      approver,
      shown: JSON.stringify(shown),
      expires_at,
      sending_until: 0,
      sent_at: null,
      send_error: null,
    }),
  );

  const counts = await countCalls(trx, { runId: run_id, turn });
  const model_note = JSON.stringify(modelNote);
  await insertApproval(trx, { id, run_id, turn, status: 'pending', model_note, ...counts, created_at: now }, requests);
  await insertLines(trx, numbered);
  const text = `Approval ${id} asks ${[...asked.keys()].join(', ')} for ${count(lines.length, 'line')}`;
  await addEvent(trx, run_id, { kind: 'approval', subject: id, text });
}
