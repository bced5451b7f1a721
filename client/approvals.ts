import { z } from 'zod';
import { type Answer, decide, LONGEST_REASON } from '../approvals/decide.ts';
import { describeApproval } from '../approvals/describe.ts';
import { CountersignError } from '../core/errors.ts';
import { address } from '../core/policy.ts';
import {
  APPROVAL_STATUSES,
  type Approval,
  type ApprovalStatus,
  type Channel,
  type Page,
  type Verdict,
} from '../core/records.ts';
import { parseArguments } from '../core/schema.ts';
import { getApproval, listApprovals, requestsOf } from '../store/approvals.ts';
import { getRun } from '../store/runs.ts';
import type { RequestRow } from '../store/tables.ts';
import { type Backend, type PageOptions, paging } from './backend.ts';
import { deliver, syncRun } from './relay.ts';

export interface DecideOptions {
  /** The approver's mail address. Whoever can open the store is trusted to say who is deciding. */
  as: string;
  decision: Verdict;
  /** At most 4,000 characters. The model is told the reason for a rejection. */
  reason?: string;
  /** With `approve`: the numbers of lines to reject instead. */
  except?: readonly number[];
}

export interface ApprovalOperations {
  /** Newest first. By default only the pending ones. */
  list(options?: PageOptions & { status?: ApprovalStatus | 'all'; runId?: string }): Promise<Page<Approval>>;
  get(id: string): Promise<Approval>;
  /** Answers for all the lines that wait for this approver. Each approver answers once. */
  decide(id: string, options: DecideOptions): Promise<Approval>;
}

const listOptions = z.strictObject({
  ...paging,
  status: z.enum([...APPROVAL_STATUSES, 'all']).default('pending'),
  runId: z.string().optional(),
});

export const answerFields = {
  decision: z.enum(['approve', 'reject']),
  reason: z
    .string()
    .transform((text) => text.replaceAll('\r\n', '\n').trim())
    .pipe(z.string().max(LONGEST_REASON))
    .optional(),
};

const decideOptions = z
  .strictObject({ ...answerFields, as: address, except: z.array(z.int().min(1)).optional() })
  .refine(({ decision, except }) => decision === 'approve' || !except?.length, 'except goes only with approve');

/** Decides, then wakes the run. Returns the approval as the decision left it, and why it was refused, if it was. */
export async function submit(
  backend: Backend,
  request: RequestRow,
  answer: Answer,
): Promise<{ approval: Approval; refusal?: string }> {
  const decided = await decide(backend.db, request, { ...answer, reason: answer.reason || undefined });
  const approval = await describeApproval(backend.db, request.approval_id);
  if (decided.kind === 'refused') return { approval, refusal: decided.why };
  if (await deliver(backend, decided.wake)) return { approval };
  // The signal may have failed because the workflow was terminated, which has now voided the lines.
  return { approval: await describeApproval(backend.db, request.approval_id) };
}

export function approvalOperations(backend: Backend, channel: Channel): ApprovalOperations {
  const { db } = backend;
  return {
    async list(options = {}) {
      const { status, ...filter } = parseArguments(listOptions, options);
      const { items, next } = await listApprovals(db, { ...filter, status: status === 'all' ? undefined : status });
      return { items: await Promise.all(items.map(({ id }) => describeApproval(db, id))), next };
    },

    async get(id) {
      await syncRun(backend, await getRun(db, (await getApproval(db, id)).run_id));
      return describeApproval(db, id);
    },

    async decide(id, options) {
      const { as, decision, ...rest } = parseArguments(decideOptions, options);
      const { run_id } = await getApproval(db, id);
      const requests = await requestsOf(db, id);
      const request = requests.find(({ approver }) => approver === as);
      if (request === undefined) {
        const why =
          (await getRun(db, run_id)).requested_by === as
            ? 'started this run, and so cannot decide'
            : 'is not an approver of';
        throw new CountersignError(
          'refused',
          `${as} ${why} ${id}. It asks ${requests.map(({ approver }) => approver).join(', ')}.`,
        );
      }
      const { approval, refusal } = await submit(backend, request, { ...rest, verdict: decision, channel });
      if (refusal !== undefined) throw new CountersignError('refused', refusal);
      return approval;
    },
  };
}
