import { z } from 'zod';
import { address } from './policy.ts';
import { callback } from './schema.ts';

export type DnsResolver = (name: string, type: string) => Promise<string[][]>;

export interface MailConfig {
  /** The sender's address, to which bounces go. Default `replyTo`, or else `countersign@` the public URL's host. */
  from?: string;
  /**
   * The mailbox that replies reach, such as `approvals@example.com`; a token is added after a plus sign.
   * Without it, requests offer no reply, except under `dev`.
   */
  replyTo?: string;
  /** More commands, beside the English ones. */
  words?: { approve?: readonly string[]; reject?: readonly string[] };
  /** The names (authserv-ids) of your own mail servers, whose Authentication-Results header is believed. */
  trustedServers?: readonly string[];
  /** The IP addresses from which the SMTP listener believes that header. Default none. */
  trustedRelays?: readonly string[];
  /** Gives an OAuth token for each connection to `COUNTERSIGN_IMAP_URL`. */
  imapAccessToken?: () => string | Promise<string>;
  /** Looks up DKIM keys. Default the system's resolver. */
  dnsResolver?: DnsResolver;
}

/** An address may have 64 characters before the @, and the plus sign and the token take 42. */
const LONGEST_MAILBOX = 22;

const words = z.array(z.string().trim().toLowerCase().min(1)).default([]);

export const mailSchema = z.strictObject({
  from: address.optional(),
  replyTo: address
    .refine(
      (text) => text.indexOf('@') <= LONGEST_MAILBOX && !text.includes('+'),
      `must have no "+" and at most ${LONGEST_MAILBOX} characters before the @, to leave room for a token`,
    )
    .optional(),
  words: z
    .strictObject({ approve: words, reject: words })
    .refine(
      ({ approve, reject }) => !approve.some((word) => reject.includes(word)),
      'a word cannot both approve and reject',
    )
    .prefault({}),
  trustedServers: z.array(z.string().trim().toLowerCase().min(1)).default([]),
  trustedRelays: z.array(z.union([z.ipv4(), z.ipv6()], 'must be an IP address')).default([]),
  imapAccessToken: callback<() => string | Promise<string>>().optional(),
  dnsResolver: callback<DnsResolver>().optional(),
});
