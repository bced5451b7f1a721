import { ApplicationFailure } from '@temporalio/common';
import { describeApproval, viewOf } from '../approvals/describe.ts';
import { SEND_TIMEOUT_MS } from '../approvals/mailer.ts';
import { requestMail } from '../approvals/request-mail.tsx';
import { linkToken, linkUrl } from '../approvals/token.ts';
import { messageOf } from '../core/errors.ts';
import type { Approval } from '../core/records.ts';
import { clip } from '../core/text.ts';
import { claimSending, requestsOf, updateRequest } from '../store/approvals.ts';
import { addEvent } from '../store/events.ts';
import { withRun } from '../store/runs.ts';
import { type RequestRow, writeText } from '../store/tables.ts';
import type { Context } from './context.ts';

async function send(
  { db, mailer, secret, publicUrl }: Context,
  approval: Approval,
  request: RequestRow,
): Promise<boolean> {
  if (!(await claimSending(db, request.id, Date.now() + SEND_TIMEOUT_MS))) return false;
  const token = linkToken(secret, request);
  const error = await mailer
    .send(request.approver, request.id, requestMail(viewOf(approval, request), linkUrl(publicUrl, token)))
    .then(
      () => null,
      // A mail filter's refusal can quote the link.
      (error: unknown) => clip(messageOf(error).replaceAll(token, '[token]'), 500),
    );

  await withRun(db, approval.runId, async (trx) => {
    await updateRequest(
      trx,
      request.id,
      error === null ? { sent_at: Date.now(), send_error: null } : { sending_until: 0, send_error: writeText(error) },
    );
    if (error !== null && request.send_error !== null) return;
    const text =
      error === null
        ? `Mailed ${request.approver}`
        : `Mail to ${request.approver} failed, and is being retried: ${error}`;
    await addEvent(trx, approval.runId, { kind: 'mail', subject: approval.id, text });
  });
  return error === null;
}

/** Mails each approver who has not had the request. Temporal retries it while the approval is open and mail fails. */
export async function sendRequests(
  context: Context,
  { approvalId }: { runId: string; approvalId: string },
): Promise<void> {
  const approval = await describeApproval(context.db, approvalId);
  if (approval.status !== 'pending') return;
  const unsent = (await requestsOf(context.db, approvalId)).filter(({ sent_at }) => sent_at === null);
  const sent = await Promise.all(unsent.map((request) => send(context, approval, request)));
  if (sent.includes(false)) throw ApplicationFailure.retryable('Some mail has not gone out.', 'MailNotSent');
}
