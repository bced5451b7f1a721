import { createTransport } from 'nodemailer';

/** Sends a message as it is, over real SMTP. */
export function sendRaw(port, raw, to, options = {}) {
  return createTransport({ host: '127.0.0.1', port, ...options }).sendMail({
    envelope: { from: 'sender@example.com', to },
    raw,
  });
}

let count = 0;

/** A reply to one of our mails. A header that is given as undefined is left out. */
export function replyTo(mail, body, headers = {}) {
  const all = {
    From: `Approver <${mail.to}>`,
    To: mail.replyTo,
    Subject: 'Re: Approval',
    'Message-ID': `<reply-${++count}@example.com>`,
    'In-Reply-To': mail.messageId,
    'Content-Type': 'text/plain; charset=utf-8',
    ...headers,
  };
  const lines = Object.entries(all).flatMap(([name, value]) => (value === undefined ? [] : `${name}: ${value}`));
  return `${lines.join('\r\n')}\r\n\r\n${body}\r\n`;
}

export async function trail(client, filter = {}) {
  const entries = [];
  for await (const entry of client.audit.export(filter)) entries.push(entry);
  return entries;
}
