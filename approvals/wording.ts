import type { Json } from '../core/json.ts';
import type { Approval, Line, LineStatus } from '../core/records.ts';
import { count, visible } from '../core/text.ts';

// What the page, the mail and the terminal all say.

export const STATUS_WORDS: Record<LineStatus, string> = {
  pending: 'Waiting',
  approved: 'Approved',
  rejected: 'Rejected',
  expired: 'Expired',
  cancelled: 'Cancelled',
  superseded: 'Changed and asked for again',
  running: 'Running',
  done: 'Done',
  failed: 'Failed',
  unknown: 'Outcome unknown',
};

export const MODEL_NOTE_LABEL = 'Written by the model, and not checked';

export function summarise(lines: Line[]): string {
  const tools = [...new Set(lines.map(({ tool }) => tool))];
  const names = tools.length > 3 ? `${tools.slice(0, 3).join(', ')} and more` : tools.join(', ');
  return `${count(lines.length, 'change')}: ${names}`;
}

export function readsWarning({ calls, failedCalls, earlierFailedCalls }: Approval): string | undefined {
  const facts = [];
  if (failedCalls > 0) facts.push(`${failedCalls} of the ${count(calls, 'call')} behind this request failed.`);
  if (earlierFailedCalls > 0) facts.push(`${count(earlierFailedCalls, 'call')} failed earlier in this run.`);
  return facts.length === 0 ? undefined : `${facts.join(' ')} The lines may rest on missing data.`;
}

export function quorumNote({ quorum, approvedBy }: Line): string | undefined {
  if (quorum < 2) return undefined;
  return `${approvedBy.length} of ${quorum} approvals${approvedBy.length > 0 ? `: ${approvedBy.join(', ')}` : ''}`;
}

/** The first moment at which one of the waiting lines expires. */
export function deadlineOf(lines: Line[]): string | undefined {
  return lines
    .filter(({ status }) => status === 'pending')
    .map(({ expiresAt }) => expiresAt)
    .sort()[0];
}

/** A value that has no parts. Text stays on one line, so that it cannot pose as another field. */
export function scalarText(value: Json): string | undefined {
  if (typeof value === 'string') return value === '' ? '(empty)' : visible(value).replaceAll('\n', ' ↵ ');
  if (value === null) return '(none)';
  if (typeof value !== 'object') return String(value);
  return Object.keys(value).length === 0 ? '(none)' : undefined;
}

/** The fields of an object, or the numbered items of an array. */
export function partsOf(value: Json): [label: string, value: Json][] {
  if (Array.isArray(value)) return value.map((item, index) => [String(index + 1), item]);
  return Object.entries<Json>(Object(value)).map(([key, field]) => [scalarText(key) ?? '', field]);
}

function outline(value: Json, indent: string): string[] {
  const scalar = scalarText(value);
  if (scalar !== undefined) return [`${indent}${scalar}`];
  return partsOf(value).flatMap(([label, part]) => {
    const text = scalarText(part);
    return text === undefined ? [`${indent}${label}:`, ...outline(part, `${indent}  `)] : `${indent}${label}: ${text}`;
  });
}

export function lineAsText(line: Line): string {
  const status = line.status === 'pending' ? undefined : STATUS_WORDS[line.status];
  const notes = [status, quorumNote(line)].filter(Boolean).join('; ');
  return [
    `${line.number}. ${line.tool}${notes && ` (${notes})`}`,
    ...(line.reason === null ? [] : outline(line.reason, '   ! ')),
    ...outline(line.input, '   '),
    ...(line.preview === null ? [] : ['   From the system of record:', ...outline(line.preview, '     ')]),
  ].join('\n');
}
