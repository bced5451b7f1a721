import { messageOf } from '../core/errors.ts';
import { clip } from '../core/text.ts';
import { findRequest } from '../store/approvals.ts';
import { addEvent } from '../store/events.ts';
import { updateNotice } from '../store/notices.ts';
import { type NoticeRow, type RequestRow, readText, writeText } from '../store/tables.ts';
import { audit } from './audit.ts';
import { type RequestView, viewRequest } from './describe.ts';
import { type Mailer, type OutgoingMail, SEND_TIMEOUT_MS } from './mailer.ts';
import { redactText } from './replies/redact.ts';
import { noteMail, requestMail, subjectOf } from './request-mail.tsx';
import { tokenFor } from './token.ts';
import { type Gate, transact } from './transaction.ts';

export interface PostOffice extends Gate {
  mailer: Mailer;
  publicUrl: string;
  from: string;
  replyTo: string | undefined;
}

const LONGEST_PAUSE_MS = 60_000;
/** A receipt or an answer is given up this long after its request has expired. */
const GIVE_UP_AFTER_MS = 3 * 86_400_000;

const SENT = { request: 'Mailed', reminder: 'Reminded', answer: 'Answered' };

function compose(
  { keys, publicUrl, from, replyTo }: PostOffice,
  notice: NoticeRow,
  request: RequestRow,
  view: RequestView,
): OutgoingMail | undefined {
  const token = tokenFor(keys.current, 'reply', request);
  const replyAddress = replyTo?.replace('@', `+${token}@`);
  // The token is in the id too, so that a reply finds its request even when the plus part is dropped.
  const idOf = (number: number): string => `<${token}.${number}@${from.split('@')[1]}>`;
  const parent = readText(notice.in_reply_to);
  const references = notice.number === 0 ? [] : [idOf(0), ...(parent === null ? [] : [parent])];
  const subject = `${notice.number === 0 ? '' : 'Re: '}${subjectOf(view)}`;
  const envelope = {
    from,
    to: request.approver,
    replyTo: replyAddress,
    messageId: idOf(notice.number),
    references,
    subject,
  };

  if (notice.text !== null) {
    return Date.now() > request.expires_at + GIVE_UP_AFTER_MS
      ? undefined
      : { ...envelope, ...noteMail(view, readText(notice.text) ?? '') };
  }
  if (!view.lines.some(({ open }) => open.length > 0)) return undefined;
  const link = `${publicUrl}/a/${tokenFor(keys.current, 'link', request)}`;
  const reply =
    replyAddress === undefined ? undefined : { address: replyAddress, subject: `Re: ${subjectOf(view)} [${token}]` };
  return { ...envelope, ...requestMail(view, { link, reply, reminder: notice.kind === 'reminder' }) };
}

/** Sends one queued mail, unless it is no longer needed. A failure is stored, and the mail stays in the queue. */
export async function sendNotice(office: PostOffice, due: NoticeRow): Promise<void> {
  const { db, keys } = office;
  const notice = { ...due, attempts: due.attempts + 1 };
  if (!(await updateNotice(db, due, { attempts: notice.attempts, due_at: Date.now() + 2 * SEND_TIMEOUT_MS }))) return;
  const request = await findRequest(db, notice.request_id);
  const view = request && (await viewRequest(office, request));
  const mail = view && compose(office, notice, request, view);
  if (request === undefined || view === undefined || mail === undefined) {
    await updateNotice(db, notice, { due_at: null });
    return;
  }

  const tokens = [tokenFor(keys.current, 'link', request), tokenFor(keys.current, 'reply', request)];
  // A mail filter's refusal can quote the link.
  const error = await office.mailer.send(mail).then(
    () => null,
    (cause: unknown) => clip(redactText(messageOf(cause), tokens), 500),
  );
  await transact(office, view.runId, async (tx) => {
    const tell = (text: string): Promise<void> =>
      addEvent(tx.trx, view.runId, { kind: 'mail', subject: view.id, text });
    if (error !== null) {
      await updateNotice(tx.trx, notice, {
        error: writeText(error),
        due_at: Date.now() + Math.min(500 * 2 ** notice.attempts, LONGEST_PAUSE_MS),
      });
      if (notice.error === null) await tell(`Mail to ${mail.to} failed, and is being retried: ${error}`);
      return;
    }
    await updateNotice(tx.trx, notice, { error: null, due_at: null, sent_at: Date.now() });
    await audit(tx, {
      kind: 'mail',
      subject: view.id,
      data: { kind: notice.kind, request: request.id, to: mail.to, text: redactText(mail.text, tokens) },
    });
    if (notice.kind !== 'receipt') await tell(`${SENT[notice.kind]} ${mail.to}`);
  });
}
