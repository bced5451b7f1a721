import { mkdirSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { simpleParser } from 'mailparser';
import { randomId } from '../core/ids.ts';
import { LOOPBACK } from './ports.ts';
import { type Delivery, type SmtpListener, startSmtpListener } from './smtp-listener.ts';

export interface Mail {
  to: string;
  subject: string;
  text: string;
  html: string;
  /** The approval link. A request and a reminder have one; a receipt and an answer do not. */
  link: string | undefined;
  replyTo: string | undefined;
  messageId: string | undefined;
  references: string[];
  /** The whole message, as an .eml file. */
  path: string;
}

export interface MailboxOptions {
  directory: string;
  port: number;
  onMail(mail: Mail): void;
}

/** A real SMTP server on loopback that keeps what it is sent. */
export function startMailbox({ directory, port, onMail }: MailboxOptions): Promise<SmtpListener> {
  mkdirSync(directory, { recursive: true });

  async function onDelivery({ raw, recipients }: Delivery): Promise<void> {
    const path = join(directory, `${new Date().toISOString().replace(/[:.]/g, '-')}-${randomId(4)}.eml`);
    await writeFile(path, raw);
    const { subject = '', text = '', html, replyTo, messageId, references = [] } = await simpleParser(raw);
    const link = /^https?:\/\/\S+\/a\/[0-9a-z]+$/m.exec(text)?.[0];
    const thread = { replyTo: replyTo?.value[0]?.address, messageId, references: [references].flat() };
    for (const to of recipients) onMail({ to, subject, text, html: html || '', link, ...thread, path });
  }

  // A failure here shows on the approval, as any failure to send does.
  return startSmtpListener({ host: LOOPBACK, port, onDelivery, log: () => {} });
}
