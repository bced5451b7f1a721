import type { Key, Keyring } from '../core/keys.ts';
import { type AuditEntry, type AuditKind, isoTime } from '../core/records.ts';
import { appendEntry, auditRows, hasApprovals, lastSeq, lockHead, readHead } from '../store/audit.ts';
import type { AuditRow, Db } from '../store/tables.ts';
import type { Books, Tx } from './transaction.ts';

/** The format's version, the key's id, and the keyed hash. */
function seal(key: Key, ...parts: unknown[]): string {
  return `1.${key.id}.${key.sign(...parts).toString('base64url')}`;
}

function keyIdOf(sealed: string): string {
  return sealed.split('.')[1] ?? '';
}

function entrySeal(
  key: Key,
  previous: string,
  { seq, at, run_id, kind, subject, actor, data }: Omit<AuditRow, 'seal'>,
): string {
  return seal(key, 'audit', previous, seq, at, run_id, kind, subject, actor, data);
}

/** A chain cannot show that its end was cut off, so the end is signed apart. */
function headOf(key: Key, seq: number, last: string): string {
  return `${seq} ${last} ${seal(key, 'audit head', seq, last)}`;
}

function parseHead(head: string): { seq: number; last: string } {
  const [seq, last = ''] = head.split(' ');
  return { seq: Number(seq) || 0, last };
}

export interface NewEntry {
  kind: AuditKind;
  subject: string;
  actor?: string | undefined;
  data: object;
}

/** In the transaction of what it records. It chains to the head, so that damage to the trail stays visible. */
export async function audit({ trx, run, keys }: Tx, { kind, subject, actor, data }: NewEntry): Promise<void> {
  const head = await lockHead(trx);
  const { seq: headSeq, last } = parseHead(head);
  const key = keys.find(keyIdOf(last));
  const forged = key !== undefined && head !== headOf(key, headSeq, last);
  const seq = Math.max(headSeq, await lastSeq(trx)) + 1;
  const row = { seq, at: Date.now(), run_id: run.id, kind, subject, actor: actor ?? null, data: JSON.stringify(data) };
  const sealed = entrySeal(keys.current, forged ? head : last, row);
  await appendEntry(trx, { ...row, seal: sealed }, headOf(keys.current, seq, sealed));
}

/** Whether these keys are the ones that the store's other processes use. */
export async function keysFit(db: Db, keys: Keyring): Promise<boolean> {
  const { last } = parseHead(await readHead(db));
  return last === '' || keys.find(keyIdOf(last)) !== undefined;
}

export function describeEntry({ seq, at, run_id, kind, subject, actor, data, seal }: AuditRow): AuditEntry {
  return { seq, at: isoTime(at), runId: run_id, kind, subject, actor, data: JSON.parse(data), seal };
}

export type Verification =
  | { ok: true; entries: number /** Keep it elsewhere, and give it to a later check. */; seal: string | null }
  | { ok: false; seq: number; problem: string };

/** Checks the whole chain. `expected` is a seal from an earlier check, which must still be in it. */
export async function verifyAudit({ db, keys }: Books, expected: string | undefined): Promise<Verification> {
  // Read first: entries that are added meanwhile only make the trail longer than its head says.
  const hadApprovals = await hasApprovals(db);
  const head = await readHead(db);
  const end = parseHead(head);
  let last = { seq: 0, seal: '' };
  let found = expected === undefined;
  let headFits = head === '' && !hadApprovals;

  for await (const row of auditRows(db)) {
    const seq = last.seq + 1;
    const fail = (problem: string): Verification => ({ ok: false, seq, problem: `Entry ${seq} ${problem}.` });
    if (row.seq !== seq) return fail('is missing');
    const key = keys.find(keyIdOf(row.seal));
    if (key === undefined)
      return fail('was sealed with a secret that is neither COUNTERSIGN_SECRET nor in COUNTERSIGN_PREVIOUS_SECRETS');
    if (row.seal !== entrySeal(key, last.seal, row))
      return fail('was changed or moved, or what came before it was removed');
    found ||= row.seal === expected;
    headFits ||= head === headOf(key, seq, row.seal);
    last = row;
  }

  const seq = last.seq + 1;
  if (!headFits) {
    const problem =
      end.seq >= seq
        ? `Entries ${seq} to ${end.seq} are missing from the end.`
        : "The record of the trail's end is missing or was changed.";
    return { ok: false, seq, problem };
  }
  if (!found)
    return { ok: false, seq, problem: 'The expected seal is not in the trail, so it was cut short or replaced.' };
  return { ok: true, entries: last.seq, seal: last.seal || null };
}
