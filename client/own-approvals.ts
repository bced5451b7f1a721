import type { Answer } from '../approvals/decide.ts';
import { viewRequest } from '../approvals/describe.ts';
import { CountersignError } from '../core/errors.ts';
import { contentHash } from '../core/ids.ts';
import type { Approval, ApprovalStatus, Page } from '../core/records.ts';
import { requestsOf } from '../store/approvals.ts';
import { approvalsAskedOf } from '../store/asked.ts';
import type { Paging } from '../store/paging.ts';
import { approvalOperations, submitAnswer } from './approvals.ts';
import { type Backend, gateOf } from './backend.ts';

// Approvals as one approver may see them: with the lines that their links show, and no others.

/** As with a link, there are none once the person has left, or their delegation has ended. */
async function revisionsShownTo(backend: Backend, person: string, id: string): Promise<Set<string>> {
  const shown = new Set<string>();
  for (const request of (await requestsOf(backend.db, id)).filter(({ approver }) => approver === person)) {
    const { authorised, lines } = await viewRequest(await gateOf(backend), request);
    if (authorised) for (const line of lines) shown.add(`${line.id} ${line.revision}`);
  }
  return shown;
}

/** The version of a part also says which part, or a line that reached the person after they looked would be signed unseen. */
function partOf(whole: Approval, person: string, shown: Set<string>): Approval {
  const lines = whole.lines.filter(({ id, revision }) => shown.has(`${id} ${revision}`));
  if (lines.length === whole.lines.length) return whole;
  const numbers = new Set(lines.map(({ number }) => number));
  const among = (all: number[]): number[] => all.filter((number) => numbers.has(number));
  const decisions = whole.decisions
    .map((each) => ({ ...each, approved: among(each.approved), rejected: among(each.rejected) }))
    .filter(({ approved, rejected }) => approved.length + rejected.length > 0);
  const hash = Buffer.from(contentHash(whole.version, [...numbers]).slice(2), 'base64url');
  const mail = whole.mail.filter(({ to }) => to === person);
  return { ...whole, lines, decisions, mail, version: hash.readUInt32BE() >>> 1 };
}

async function find(
  backend: Backend,
  person: string,
  id: string,
): Promise<{ whole: Approval; part: Approval } | undefined> {
  const shown = await revisionsShownTo(backend, person, id);
  if (shown.size === 0) return undefined;
  const whole = await approvalOperations(backend, 'api').get(id);
  const part = partOf(whole, person, shown);
  return part.lines.length > 0 ? { whole, part } : undefined;
}

/** Someone else's approval gets the same answer as one that does not exist. */
function missing(person: string, id: string): never {
  throw new CountersignError('not_found', `There is no approval "${id}" for ${person}.`);
}

export async function getOwnApproval(backend: Backend, person: string, id: string): Promise<Approval> {
  return (await find(backend, person, id))?.part ?? missing(person, id);
}

export async function listOwnApprovals(
  backend: Backend,
  person: string,
  { status, ...filter }: Paging & { status: ApprovalStatus | 'all'; runId?: string | undefined },
): Promise<Page<Approval>> {
  const wanted = status === 'all' ? undefined : status;
  const { items: ids, next } = await approvalsAskedOf(backend.db, person, { ...filter, status: wanted });
  const found = await Promise.all(ids.map(async (id) => (await find(backend, person, id))?.part ?? []));
  return { items: found.flat().filter((approval) => approval.status === (wanted ?? approval.status)), next };
}

export async function decideOwnApproval(
  backend: Backend,
  person: string,
  id: string,
  given: Pick<Answer, 'verdict' | 'reason' | 'except'> & { version: number },
): Promise<Approval> {
  const { whole, part } = (await find(backend, person, id)) ?? missing(person, id);
  // No approval has version 0, so the gate refuses it, and audits that.
  const version = given.version === part.version ? whole.version : 0;
  const only = part.lines.map(({ number }) => number);
  const decided = await submitAnswer(backend, id, { ...given, approver: person, channel: 'api', version, only });
  if (decided.kind === 'refused') throw new CountersignError('refused', decided.why);
  return (await find(backend, person, id))?.part ?? part;
}
