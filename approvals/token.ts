import { createHmac, timingSafeEqual } from 'node:crypto';
import { spell } from '../core/ids.ts';
import { findRequest } from '../store/approvals.ts';
import type { Db, RequestRow } from '../store/tables.ts';

/** Version 1, the key's id, the request's id, and 130 bits of signature. */
const TOKEN = /^1([0-9a-z]{4})([0-9a-z]{16})[0-9a-z]{26}$/;
export const REQUEST_ID_LENGTH = 16;

/** After a request expires, its link still tells what became of it for this long. */
const READABLE_FOR_MS = 30 * 86_400_000;

function sign(secret: string, parts: unknown[], length: number): string {
  return spell(createHmac('sha256', secret).update(JSON.stringify(parts)).digest(), length);
}

/** Binds the approval, the approver, the content of each line shown, and the expiry. */
export function linkToken(secret: string, { id, approval_id, approver, shown, expires_at }: RequestRow): string {
  return `1${sign(secret, ['key id'], 4)}${id}${sign(secret, ['link', id, approval_id, approver, shown, expires_at], 26)}`;
}

export function linkUrl(publicUrl: string, token: string): string {
  return `${publicUrl}/a/${token}`;
}

export async function requestOfToken(db: Db, secret: string, token: string): Promise<RequestRow | undefined> {
  const id = TOKEN.exec(token)?.[2];
  const request = id === undefined ? undefined : await findRequest(db, id);
  if (request === undefined || Date.now() > request.expires_at + READABLE_FOR_MS) return undefined;
  return timingSafeEqual(Buffer.from(token), Buffer.from(linkToken(secret, request))) ? request : undefined;
}
