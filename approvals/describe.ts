import { type Approval, isoTime, type Line } from '../core/records.ts';
import { decisionsOf, getApproval, requestsOf, signaturesOfApproval } from '../store/approvals.ts';
import { type LineWithEffect, linesOfApproval } from '../store/lines.ts';
import { getRun } from '../store/runs.ts';
import { type Db, type RequestRow, readText, type SignatureRow } from '../store/tables.ts';
import { policyOf, shownIn } from './signatures.ts';

function describeLine(line: LineWithEffect, signatures: SignatureRow[]): Line {
  const policy = policyOf(line);
  const expiresAt = line.expires_at ?? 0;
  // With no worker running, nothing has recorded the expiry yet.
  const overdue = line.status === 'pending' && expiresAt <= Date.now();
  return {
    id: line.id,
    revision: line.revision,
    number: line.number ?? 0,
    tool: line.tool,
    input: JSON.parse(line.input),
    preview: JSON.parse(line.preview),
    status: line.effect_status ?? (overdue ? 'expired' : line.status),
    reason: readText(line.effect_error ?? line.reason),
    approvers: policy?.approvers ?? [],
    quorum: policy?.quorum ?? 0,
    approvedBy: signatures.filter(({ verdict }) => verdict === 'approve').map(({ approver }) => approver),
    expiresAt: isoTime(expiresAt),
  };
}

export async function describeApproval(db: Db, id: string): Promise<Approval> {
  const approval = await getApproval(db, id);
  const run = await getRun(db, approval.run_id);
  const lines = await linesOfApproval(db, id);
  const signatures = await signaturesOfApproval(db, id);
  return {
    id,
    runId: run.id,
    agent: run.agent,
    task: JSON.parse(run.task),
    requestedBy: run.requested_by,
    status: approval.status,
    modelNote: JSON.parse(approval.model_note),
    calls: approval.calls,
    failedCalls: approval.failed_calls,
    earlierFailedCalls: approval.earlier_failed_calls,
    lines: lines.map((line) => describeLine(line, signatures.get(line.id) ?? [])),
    decisions: (await decisionsOf(db, id)).map(({ approver, verdict, channel, reason, created_at }) => {
      return { approver, decision: verdict, channel, reason: readText(reason), at: isoTime(created_at) };
    }),
    mail: (await requestsOf(db, id)).map(({ approver, sent_at, send_error }) => {
      return { to: approver, sentAt: sent_at === null ? null : isoTime(sent_at), error: readText(send_error) };
    }),
    createdAt: isoTime(approval.created_at),
  };
}

/** An approval as one approver sees it: with only the lines that they were asked for. */
export interface RequestView extends Approval {
  approver: string;
}

export function viewOf(approval: Approval, request: RequestRow): RequestView {
  const shown = new Set(shownIn(request).map(([id]) => id));
  return { ...approval, approver: request.approver, lines: approval.lines.filter(({ id }) => shown.has(id)) };
}
