import { type LineView, type RequestView, viewRequest } from '../approvals/describe.ts';
import { deadlineOf } from '../approvals/wording.ts';
import { requestsOf } from '../store/approvals.ts';
import { answeredRequests, approvalsAsking, type Slice } from '../store/requests.ts';
import { type Backend, gateOf } from './backend.ts';

export interface InboxEntry {
  requestId: string;
  view: RequestView;
  /** Those that wait for this person, or that they decided. */
  lines: LineView[];
}

export interface InboxPage {
  entries: InboxEntry[];
  more: boolean;
}

/** What waits for one person, by today's policies, with the nearest deadline first. */
export async function waitingFor(backend: Backend, person: string, { limit, offset }: Slice): Promise<InboxPage> {
  const gate = await gateOf(backend);
  const ids = await approvalsAsking(gate.db, person, { limit: limit + 1, offset });
  const entries: InboxEntry[] = [];
  for (const id of ids.slice(0, limit)) {
    const theirs = (await requestsOf(gate.db, id)).filter((each) => each.approver === person && each.decision === null);
    // After an edit, the newer request shows the lines of the older one too.
    const listed = new Set<string>();
    for (const request of theirs.reverse()) {
      const view = await viewRequest(gate, request);
      const lines = view.lines.filter(({ open }) => open.length > 0);
      if (lines.some((line) => !listed.has(line.id))) entries.push({ requestId: request.id, view, lines });
      for (const line of lines) listed.add(line.id);
    }
  }
  const deadline = ({ lines }: InboxEntry): number => Date.parse(deadlineOf(lines) ?? '');
  return { entries: entries.sort((a, b) => deadline(a) - deadline(b)), more: ids.length > limit };
}

/** The latest first. Like their links, these close once the policy has no place for the person. */
export async function decidedBy(backend: Backend, person: string, { limit, offset }: Slice): Promise<InboxPage> {
  const gate = await gateOf(backend);
  const requests = await answeredRequests(gate.db, person, { limit: limit + 1, offset });
  const entries: InboxEntry[] = [];
  for (const request of requests.slice(0, limit)) {
    const view = await viewRequest(gate, request);
    if (view.authorised && view.lines.length > 0) entries.push({ requestId: request.id, view, lines: view.lines });
  }
  return { entries, more: requests.length > limit };
}
