import { createTransport } from 'nodemailer';
import type { MailContent } from './request-mail.tsx';

export interface Mailer {
  /** `id` makes the Message-ID, so that a repeat after a crash is the same message to the recipient's system. */
  send(to: string, id: string, content: MailContent): Promise<void>;
  verify(): Promise<void>;
  close(): void;
}

export const SEND_TIMEOUT_MS = 20_000;

export function createMailer(smtpUrl: string, from: string): Mailer {
  const timeouts = {
    connectionTimeout: SEND_TIMEOUT_MS,
    greetingTimeout: SEND_TIMEOUT_MS,
    socketTimeout: SEND_TIMEOUT_MS,
  };
  const url = new URL(smtpUrl);
  for (const [name, ms] of Object.entries(timeouts)) {
    if (!url.searchParams.has(name)) url.searchParams.set(name, String(ms));
  }
  const transport = createTransport(url.href);
  return {
    async send(to, id, content) {
      await transport.sendMail({
        ...content,
        from: { name: 'Countersign', address: from },
        to: { name: '', address: to },
        messageId: `<${id}@${from.split('@')[1]}>`,
        headers: { 'Auto-Submitted': 'auto-generated', 'X-Auto-Response-Suppress': 'OOF, AutoReply' },
      });
    },
    async verify() {
      await transport.verify();
    },
    close: () => transport.close(),
  };
}
