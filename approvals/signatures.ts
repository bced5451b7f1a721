import { contentHash } from '../core/ids.ts';
import type { Policy } from '../core/policy.ts';
import type { LineRow, RequestRow, SignatureRow } from '../store/tables.ts';

/** What a signature is a signature of. It is never stored with the line, so a changed row cannot match. */
export function lineHash({ id, revision, tool, input, preview }: LineRow): string {
  return contentHash(id, revision, tool, input, preview);
}

export type Shown = [lineId: string, revision: number, hash: string];

export function shownIn(request: RequestRow): Shown[] {
  return JSON.parse(request.shown);
}

export function policyOf(line: LineRow): Policy | null {
  return JSON.parse(line.policy ?? 'null');
}

/** When the line got its quorum: different approvers of its policy, for exactly this content, none against. */
export function approvedAt(line: LineRow, signatures: SignatureRow[]): number | undefined {
  const policy = policyOf(line);
  if (policy === null || signatures.some(({ verdict }) => verdict === 'reject')) return undefined;
  const hash = lineHash(line);
  const times = policy.approvers
    .flatMap((approver) => signatures.find((each) => each.approver === approver && each.hash === hash) ?? [])
    .map(({ created_at }) => created_at);
  return times.sort((a, b) => a - b)[policy.quorum - 1];
}
