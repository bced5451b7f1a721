import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { SMTPServer, type SMTPServerDataStream, type SMTPServerSession } from 'smtp-server';
import { randomId } from '../core/ids.ts';
import { MIB } from '../core/script-limits.ts';
import { LOOPBACK } from './ports.ts';

export interface Mail {
  to: string;
  subject: string;
  text: string;
  html: string;
  /** The approval link in it, if there is one. */
  link: string | undefined;
  /** The whole message, as an .eml file. */
  path: string;
}

export interface MailboxOptions {
  directory: string;
  port: number;
  onMail(mail: Mail): void;
}

const LARGEST_MAIL_BYTES = 10 * MIB;

async function* upToLimit(stream: SMTPServerDataStream): AsyncIterable<Buffer> {
  for await (const chunk of stream) if (!stream.sizeExceeded) yield chunk;
}

/** A real SMTP server on loopback that keeps what it is sent and forwards nothing. */
export async function startMailbox({
  directory,
  port,
  onMail,
}: MailboxOptions): Promise<{ port: number; stop(): Promise<void> }> {
  mkdirSync(directory, { recursive: true });

  async function receive(stream: SMTPServerDataStream, { envelope }: SMTPServerSession): Promise<void> {
    const raw = await buffer(upToLimit(stream));
    if (stream.sizeExceeded) throw Object.assign(new Error('The message is larger than 10 MiB'), { responseCode: 552 });
    const path = join(directory, `${new Date().toISOString().replace(/[:.]/g, '-')}-${randomId(4)}.eml`);
    await writeFile(path, raw);
    const { simpleParser } = await import('mailparser');
    const { subject = '', text = '', html } = await simpleParser(raw);
    const link = /^https?:\/\/\S+\/a\/[0-9a-z]+$/m.exec(text)?.[0];
    for (const { address } of envelope.rcptTo) onMail({ to: address, subject, text, html: html || '', link, path });
  }

  const server = new SMTPServer({
    authOptional: true,
    disabledCommands: ['STARTTLS', 'AUTH'],
    disableReverseLookup: true,
    size: LARGEST_MAIL_BYTES,
    closeTimeout: 100,
    onData: (stream, session, done) => receive(stream, session).then(() => done(), done),
  });
  // A client that hangs up is its own problem.
  server.on('error', () => {});
  await once(server.listen(port, LOOPBACK), 'listening');
  return {
    port: (server.server.address() as AddressInfo).port,
    stop: () => new Promise((resolve) => server.close(resolve)),
  };
}
