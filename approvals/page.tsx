import { createHash } from 'node:crypto';
import { raw } from 'hono/html';
import type { FC, PropsWithChildren } from 'hono/jsx';
import { count, formatTime, visible } from '../core/text.ts';
import { LONGEST_REASON, pastTense } from './decide.ts';
import type { RequestView } from './describe.ts';
import { Background, LineCard, ModelNote, STYLES } from './facts.tsx';
import { deadlineOf, summarise } from './wording.ts';

const PAGE_STYLES = `${STYLES}
label{display:block;margin-bottom:4px;font-weight:600}
textarea{box-sizing:border-box;width:100%;margin-bottom:12px;padding:8px;border:1px solid #8791a3;border-radius:8px;font:inherit;background:none;color:inherit}
.buttons{display:flex;gap:12px;margin-bottom:12px}
.buttons .button{flex:1;padding-inline:6px}
.reject{background:none;border-color:#a3261c;color:#a3261c}
form p:last-child{margin:0}
:focus-visible{outline:3px solid #2f6fed;outline-offset:2px}
@media (prefers-color-scheme:dark){
body{background:#12151b;color:#e7eaf0}
.card{background:#1b2029;border-color:#343c4b}
.model{background:none}
.grid td{border-color:#343c4b}
.brand,.quiet,th,h3{color:#a3adbf}
.notice{background:#23304a;color:#e7eaf0}
.warning{background:#41320f}
.reject{border-color:#f29a92;color:#f29a92}
}`;

/** For the content security policy, which allows these styles and nothing else. */
export const STYLES_HASH = `'sha256-${createHash('sha256').update(PAGE_STYLES).digest('base64')}'`;

const Page: FC<PropsWithChildren<{ title: string }>> = ({ title, children }) => (
  <>
    {raw('<!doctype html>')}
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <meta name="color-scheme" content="light dark" />
        <title>{title} · Countersign</title>
        <style>{raw(PAGE_STYLES)}</style>
      </head>
      <body>
        <main class="sheet">
          <p class="brand">Countersign</p>
          <h1>{title}</h1>
          {children}
        </main>
      </body>
    </html>
  </>
);

const DecisionForm: FC<{ view: RequestView; waiting: number; deadline: string }> = ({ view, waiting, deadline }) => (
  <form method="post" class="card">
    <label for="reason">Reason (optional)</label>
    <textarea id="reason" name="reason" rows={2} maxlength={LONGEST_REASON} />
    <div class="buttons">
      <button type="submit" name="decision" value="approve" class="button">
        Approve{waiting > 1 && ` all ${waiting}`}
      </button>
      <button type="submit" name="decision" value="reject" class="button reject">
        Reject{waiting > 1 && ` all ${waiting}`}
      </button>
    </div>
    <p class="quiet">
      You answer as {view.approver}. Without an answer by {formatTime(deadline)}, nothing is done.
    </p>
  </form>
);

function closedTitle({ approver, decisions, lines }: RequestView): string {
  const own = decisions.find((decision) => decision.approver === approver);
  if (own !== undefined) return `You ${pastTense(own.decision)} this request`;
  if (lines.some(({ status }) => status === 'expired')) return 'This request has expired';
  if (lines.some(({ status }) => status === 'cancelled')) return 'This request was cancelled';
  return 'This request has been decided';
}

export function approvalPage(view: RequestView, refusal?: string): string {
  const waiting = view.lines.filter(({ status }) => status === 'pending');
  const answered = view.decisions.some(({ approver }) => approver === view.approver);
  const deadline = answered ? undefined : deadlineOf(waiting);
  return String(
    <Page title={deadline === undefined ? closedTitle(view) : `Approve ${summarise(waiting)}`}>
      {refusal && (
        <p class="notice warning" role="alert">
          This answer was not recorded. {refusal}
        </p>
      )}
      <Background approval={view} />
      {view.decisions.map(({ approver, decision, reason, at }) => (
        <p class="notice">
          {approver} {pastTense(decision)} on {formatTime(at)}
          {reason ? `: ${visible(reason)}` : '.'}
        </p>
      ))}
      {answered && waiting.length > 0 && (
        <p class="notice">Still waiting for others: {count(waiting.length, 'line')}.</p>
      )}
      {view.lines.map((line) => (
        <LineCard line={line} />
      ))}
      <ModelNote approval={view} />
      {deadline !== undefined && <DecisionForm view={view} waiting={waiting.length} deadline={deadline} />}
    </Page>,
  );
}

export function messagePage(title: string, message: string): string {
  return String(
    <Page title={title}>
      <p>{message}</p>
    </Page>,
  );
}
