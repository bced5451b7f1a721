import { viewRequest } from '../approvals/describe.ts';
import type { Approval, ApprovalStatus, Page } from '../core/records.ts';
import { requestsOf } from '../store/approvals.ts';
import { approvalsAskedOf } from '../store/asked.ts';
import type { Paging } from '../store/paging.ts';
import { approvalOperations } from './approvals.ts';
import { type Backend, gateOf } from './backend.ts';

/** As with a link, it is false again once the person has left, or their delegation has ended. */
export async function wasAsked(backend: Backend, person: string, approvalId: string): Promise<boolean> {
  for (const request of await requestsOf(backend.db, approvalId))
    if (request.approver === person && (await viewRequest(await gateOf(backend), request)).authorised) return true;
  return false;
}

export async function listOwnApprovals(
  backend: Backend,
  person: string,
  { status, ...filter }: Paging & { status: ApprovalStatus | 'all'; runId?: string | undefined },
): Promise<Page<Approval>> {
  const wanted = status === 'all' ? undefined : status;
  const { items: ids, next } = await approvalsAskedOf(backend.db, person, { ...filter, status: wanted });
  const { get } = approvalOperations(backend, 'api');
  const found = await Promise.all(ids.map(async (id) => ((await wasAsked(backend, person, id)) ? get(id) : [])));
  return { items: found.flat().filter((approval) => approval.status === (wanted ?? approval.status)), next };
}
