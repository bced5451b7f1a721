import type { MimeNode } from '@zone-eu/mailsplit';
import { simpleParser } from 'mailparser';
import { oneLine, wellFormed } from '../../core/text.ts';
import { type Bounce, kindOf, readBounce } from './automatic.ts';
import { readCommand } from './command.ts';
import { htmlToText } from './html.ts';
import { addressesIn, type Message, type Part, senderOf, splitMessage, textOf } from './mime.ts';
import { NOTICES, ownTextOf } from './own-text.ts';

export interface InboundMail {
  kind: 'personal' | 'automatic' | 'bounce';
  /** Lower case. Undefined unless there is exactly one From header with exactly one address. */
  from: string | undefined;
  /** Lower case: To, Cc, Delivered-To and X-Original-To. */
  recipients: string[];
  /** Those among them that are in To, and in Cc. */
  to: string[];
  cc: string[];
  /** With its angle brackets, and safe to put in a header. */
  messageId: string | undefined;
  /** In-Reply-To, then References newest first, then the Message-ID and Reply-To of a returned message. */
  references: string[];
  subject: string;
  /** The sender's new text. It begins with a notice in brackets where it must not be taken at its word. */
  ownText: string;
  bounce: Bounce | undefined;
}

const MESSAGE_ID = /<[!-;=?-~]{1,500}>/g;
const MOST_REFERENCES = 100;

export async function readMail(raw: Buffer): Promise<InboundMail> {
  const message = await splitMessage(raw);
  const subject = await subjectOf(message);
  const kind = kindOf(message, subject);
  const report = kind === 'bounce' ? await readBounce(message, subject) : undefined;
  const ids = (name: string): string[] => message.header(name).join(' ').match(MESSAGE_ID) ?? [];
  const thread = [...ids('in-reply-to'), ...ids('references').reverse()].slice(0, MOST_REFERENCES);
  const recipients = ['to', 'cc', 'delivered-to', 'x-original-to'].flatMap((name) =>
    addressesIn(message.header(name).join(', ')),
  );
  return {
    kind,
    from: senderOf(message),
    recipients: [...new Set(recipients.filter(Boolean))],
    to: addressesIn(message.header('to').join(', ')).filter(Boolean),
    cc: addressesIn(message.header('cc').join(', ')).filter(Boolean),
    messageId: ids('message-id')[0],
    references: [...new Set([...thread, ...(report?.references ?? [])])],
    subject,
    ownText: report ? '' : wellFormed(await readBody(message)),
    bounce: report && { diagnostic: report.diagnostic, final: report.final },
  };
}

async function subjectOf(message: Message): Promise<string> {
  const encoded = (message.header('subject')[0] ?? '').slice(0, 4000);
  const { subject = '' } = await simpleParser(`Subject: ${encoded}\r\n\r\n`).catch(() => ({ subject: encoded }));
  return oneLine(subject.replace(/\p{Cc}/gu, ' '), 1000);
}

async function readBody(message: Message): Promise<string> {
  if (!message.whole) return NOTICES.unreadable;
  const inline = message.parts.filter(({ node }) => !isAttached(node));
  const [text, html] = await Promise.all([versionOf(inline, 'text/html'), versionOf(inline, 'text/plain')]);
  if (text === undefined || html === undefined) return NOTICES.unreadable;
  if (text === html || !inline.some(({ node }) => node.contentType === 'text/html')) return ownTextOf(text);
  return text.trim() === '' ? ownTextOf(html) : reconcile(ownTextOf(text), ownTextOf(html));
}

function isAttached(node: MimeNode): boolean {
  if (node.root) return node.disposition === 'attachment';
  return node.disposition === 'attachment' || !!node.filename || (!!node.parentNode && isAttached(node.parentNode));
}

function isAlternative({ parentNode }: MimeNode): boolean {
  return !!parentNode && (parentNode.multipart === 'alternative' || isAlternative(parentNode));
}

/** The body as shown by a reader that passes over the alternatives of one type. */
async function versionOf(parts: Part[], passedOver: string): Promise<string | undefined> {
  const texts: string[] = [];
  for (const part of parts) {
    const type = part.node.contentType || 'text/plain';
    if (!/^text\/(?:plain|html)$/.test(type) || (type === passedOver && isAlternative(part.node))) continue;
    const text = type === 'text/html' ? htmlToText(await textOf(part)) : await textOf(part);
    if (text === undefined) return undefined;
    texts.push(text);
  }
  return texts.join('\n\n');
}

/** The sender saw only one of the two versions, and nothing tells which. */
function reconcile(text: string, html: string): string {
  const [first, second] = [text, html].map((version) => {
    const command = readCommand(version);
    return command.kind === 'command' ? `${command.verdict} ${command.except}` : undefined;
  });
  // Configured words are not known here, so without an English command the whole wording has to agree.
  const wording = (version: string) => version.replace(/<(?:https?|mailto|tel):[^<>]*>|[\s*_]/g, '');
  if (first === second && (first !== undefined || wording(text) === wording(html))) return text;
  return [NOTICES.disagreement, text, html].filter(Boolean).join('\n\n');
}
