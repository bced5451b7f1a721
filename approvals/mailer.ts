import type { Transporter } from 'nodemailer';

export interface MailContent {
  text: string;
  html: string;
  attachments?: { filename: string; content: string; contentType: string }[];
}

export interface OutgoingMail extends Omit<MailContent, 'html'> {
  html?: string;
  from: string;
  to: string | string[];
  replyTo: string | undefined;
  subject: string;
  /** The same at each attempt, so that a repeat after a crash is the same message to the recipient's system. */
  messageId: string;
  /** The thread so far, oldest first. */
  references: string[];
}

export interface Mailer {
  send(mail: OutgoingMail): Promise<void>;
  verify(): Promise<void>;
  close(): void;
}

export const SEND_TIMEOUT_MS = 20_000;

export function createMailer(smtpUrl: string): Mailer {
  const timeouts = {
    connectionTimeout: SEND_TIMEOUT_MS,
    greetingTimeout: SEND_TIMEOUT_MS,
    socketTimeout: SEND_TIMEOUT_MS,
  };
  const url = new URL(smtpUrl);
  for (const [name, ms] of Object.entries(timeouts)) {
    if (!url.searchParams.has(name)) url.searchParams.set(name, String(ms));
  }
  let transport: Transporter | undefined;
  const open = async (): Promise<Transporter> => {
    const { createTransport } = await import('nodemailer');
    transport ??= createTransport(url.href);
    return transport;
  };
  return {
    async send({ from, to, replyTo, ...mail }) {
      await (await open()).sendMail({
        ...mail,
        from: { name: 'Countersign', address: from },
        to: [to].flat().map((address) => ({ name: '', address })),
        replyTo: replyTo && { name: 'Countersign', address: replyTo },
        inReplyTo: mail.references.at(-1),
        headers: { 'Auto-Submitted': 'auto-generated', 'X-Auto-Response-Suppress': 'OOF, AutoReply' },
      });
    },
    async verify() {
      await (await open()).verify();
    },
    close: () => transport?.close(),
  };
}
