import { contentHash } from '../core/ids.ts';
import type { Json } from '../core/json.ts';
import { MIB } from '../core/script-limits.ts';
import { clip, head, oneLine } from '../core/text.ts';
import { updateRequest } from '../store/approvals.ts';
import { addEvent } from '../store/events.ts';
import { insertInbound, noticesOf, queueNotice } from '../store/notices.ts';
import { type OutboxRow, type RequestRow, writeText } from '../store/tables.ts';
import { audit } from './audit.ts';
import { atGate, authorityOf, type Sitting } from './authority.ts';
import { decide, LONGEST_REASON, refuse } from './decide.ts';
import { type Command, readCommand } from './replies/command.ts';
import { raisesDoubt } from './replies/doubts.ts';
import type { InboundMail } from './replies/read-mail.ts';
import { redactMail, redactText } from './replies/redact.ts';
import { keyIdIn, replyTokensIn, requestOfToken, tokenFor } from './token.ts';
import type { Gate } from './transaction.ts';

export const LARGEST_MAIL_BYTES = 10 * MIB;
const KEPT_OF_UNMATCHED = 16 * 1024;
const MOST_TOKENS_TRIED = 20;
/** An auto-responder that passes for a person is answered no more often than this. */
const MOST_ANSWERS = 5;

export interface Arrival {
  raw: Buffer;
  /** From the SMTP envelope, where there is one. */
  recipients?: string[];
  /** `dkim` where anyone could have written the headers; `none` is for `dev` alone. */
  proof: 'dkim_or_server' | 'dkim' | 'none';
}

interface Match {
  request: RequestRow;
  token: string;
}

type Proof = { ok: true; how: string } | { ok: false; why: string };

/** A reply belongs to the request in its address; failing that, to the one that it answers. */
async function findRequest(gate: Gate, mail: InboundMail, envelope: string[]): Promise<Match | undefined> {
  const tokens = new Set([...envelope, ...mail.recipients, ...mail.references, mail.subject].flatMap(replyTokensIn));
  const matches: Match[] = [];
  for (const token of [...tokens].slice(0, MOST_TOKENS_TRIED)) {
    const request = await requestOfToken(gate, 'reply', token);
    if (request !== undefined) matches.push({ request, token });
  }
  return matches.find(({ request }) => request.approver === mail.from) ?? matches[0];
}

async function proveSender(
  { config }: Gate,
  { raw, proof }: Arrival,
  mail: InboundMail,
  { request, token }: Match,
): Promise<Proof> {
  if (mail.from !== request.approver)
    return { ok: false, why: `It came from ${mail.from ?? 'no single address'}, not from ${request.approver}.` };
  if (proof === 'none') return { ok: true, how: 'not checked, under dev' };
  const trustedServers = proof === 'dkim' ? [] : config.mail.trustedServers;
  const { authenticateSender } = await import('./replies/authenticate.ts');
  const found = await authenticateSender(raw, mail.from, { trustedServers, resolver: config.mail.dnsResolver });
  // Otherwise any "Yes" that the approver ever signed, to anyone, could be sent on to our address.
  if (found.ok && found.covers?.toLowerCase().includes(token) === false)
    return { ok: false, why: 'Its signature does not cover the address that it was sent to.' };
  return found;
}

/** In a reply to all, a "Yes" may be the answer to a colleague's question, with us only copied in. */
function isMeantForUs({ config }: Gate, { to, cc, references }: InboundMail): boolean {
  const isOurs = (address: string): boolean => address === config.mail.replyTo || replyTokensIn(address).length > 0;
  if (!to.some(isOurs)) return !cc.some(isOurs);
  const [parent] = references;
  return to.every(isOurs) || parent === undefined || replyTokensIn(parent).length > 0;
}

function stringsIn(value: Json): string[] {
  if (typeof value === 'string') return [head(value, 200)];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}

/** The words of the waiting lines. A comment that names one of them singles it out. */
function mentionsOf({ waiting }: Sitting, approver: string): string[] {
  const lines = waiting.filter(({ signers }) => signers.has(approver));
  // With one line there is nothing to single out.
  if (lines.length < 2) return [];
  const columns = lines.flatMap(({ line }) => [line.summary ?? 'null', line.input]);
  return [...new Set(columns.flatMap((text) => stringsIn(JSON.parse(text))))];
}

async function noteBounce(sitting: Sitting, request: RequestRow, diagnostic: string, raw: string): Promise<void> {
  const { trx, run, approvalId: subject } = sitting;
  await updateRequest(trx, request.id, { bounce: writeText(diagnostic) });
  await audit(sitting, {
    kind: 'bounce',
    subject,
    data: { request: request.id, to: request.approver, diagnostic, raw },
  });
  await addEvent(trx, run.id, { kind: 'mail', subject, text: `Mail to ${request.approver} bounced: ${diagnostic}` });
}

/** Answers go to the approver's own address, whatever the mail's headers ask. */
async function answer({ trx }: Sitting, request: RequestRow, mail: InboundMail, text: string): Promise<void> {
  if ((await noticesOf(trx, request.id)).filter(({ kind }) => kind === 'answer').length >= MOST_ANSWERS) return;
  await queueNotice(trx, request.id, {
    kind: 'answer',
    text: writeText(`Your reply decided nothing. ${text}`),
    in_reply_to: writeText(mail.messageId),
  });
}

async function actOn(
  sitting: Sitting,
  request: RequestRow,
  mail: InboundMail,
  proof: Proof,
  raw: string,
): Promise<void> {
  const claimant = { approver: request.approver, channel: 'reply', request } as const;
  const reply = { messageId: mail.messageId, authentication: proof.ok ? proof.how : 'none', raw };
  if (!proof.ok) {
    await refuse(sitting, { ...claimant, approver: mail.from ?? 'unknown' }, proof.why, { reply });
    if (mail.kind === 'personal' && mail.from === request.approver) {
      await answer(
        sitting,
        request,
        mail,
        `It could not be shown to come from you. ${proof.why} Please use the link in the request.`,
      );
    }
    return;
  }

  const { gate } = sitting;
  const command: Command = isMeantForUs(gate, mail)
    ? readCommand(mail.ownText, gate.config.mail.words, mentionsOf(sitting, request.approver))
    : { kind: 'unclear', why: 'It seems to be meant for someone else, with this address only copied in.' };
  if (command.kind === 'unclear') {
    await refuse(sitting, claimant, command.why, { reply });
    if (request.decision !== null) {
      // A "thank you" for a receipt needs no answer. Second thoughts do, and must not go unseen.
      if (!raisesDoubt(mail.ownText)) return;
      const text = `${request.approver} wrote after deciding, which changes nothing: ${oneLine(mail.ownText, 200)}`;
      await addEvent(sitting.trx, sitting.run.id, { kind: 'decision', subject: sitting.approvalId, text });
    }
    const authority = await authorityOf(sitting, claimant);
    const again = `${command.why} Please reply with just "approve" or "reject", or "approve except" and the numbers of the lines to strike.`;
    return answer(sitting, request, mail, authority.kind === 'refused' ? authority.why : again);
  }
  const { verdict, except, comment } = command;
  const decided = await decide(sitting, { ...claimant, verdict, except, reason: clip(comment, LONGEST_REASON), reply });
  if (decided.kind === 'refused') await answer(sitting, request, mail, decided.why);
}

/**
 * Takes one mail, however it came. When this resolves, the mail and all that follows from it are stored, and it
 * may be acknowledged; if it throws, nothing is, and the mail should come again. The same mail twice counts once.
 */
export async function receiveMail(
  gate: Gate,
  arrival: Arrival,
  syncApproval: (id: string) => Promise<void>,
): Promise<OutboxRow | undefined> {
  // The parsers are slow to load, so they wait for the first mail.
  const { readMail } = await import('./replies/read-mail.ts');
  const read = await readMail(arrival.raw);
  const match = await findRequest(gate, read, arrival.recipients ?? []);
  const identity = [read.messageId ?? arrival.raw.toString('latin1'), read.from ?? null, read.kind, read.ownText];
  if (match === undefined) {
    const unmatched = writeText(
      head(await redactMail(arrival.raw.subarray(0, 2 * KEPT_OF_UNMATCHED), []), KEPT_OF_UNMATCHED),
    );
    await insertInbound(gate.db, {
      id: contentHash(...identity),
      request_id: null,
      unmatched,
      received_at: Date.now(),
    });
    return undefined;
  }

  const { request, token } = match;
  const keys = [gate.keys.find(keyIdIn(token)) ?? gate.keys.current, gate.keys.current];
  const tokens = keys.flatMap((key) => [tokenFor(key, 'reply', request), tokenFor(key, 'link', request)]);
  const raw = await redactMail(arrival.raw, tokens);
  const mail = {
    ...read,
    from: read.from && redactText(read.from, tokens),
    ownText: redactText(read.ownText, tokens),
    messageId: read.messageId && redactText(read.messageId, tokens),
  };
  const proof: Proof =
    mail.kind === 'personal'
      ? await proveSender(gate, arrival, mail, match)
      : { ok: false, why: 'It was sent by a machine.' };
  // A copy that could not be authenticated must not shut out one that can.
  const id = contentHash(...identity, request.id, proof.ok);

  await syncApproval(request.approval_id);
  const { wake } = await atGate(gate, request.approval_id, async (sitting) => {
    if (!(await insertInbound(sitting.trx, { id, request_id: request.id, unmatched: null, received_at: Date.now() })))
      return;
    if (mail.bounce?.final)
      return noteBounce(sitting, request, oneLine(redactText(mail.bounce.diagnostic, tokens), 300), raw);
    return actOn(sitting, request, mail, proof, raw);
  });
  return wake;
}
