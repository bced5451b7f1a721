import { type Context, Hono } from 'hono';
import { linesCsv } from '../approvals/csv.ts';
import { LONGEST_REASON } from '../approvals/decide.ts';
import { viewRequest } from '../approvals/describe.ts';
import { canTick } from '../approvals/line-table.tsx';
import { approvalPage, messagePage, type PageState } from '../approvals/page.tsx';
import { requestOfToken, tokenFor } from '../approvals/token.ts';
import { submitAnswer, submitEdit } from '../client/approvals.ts';
import { type Backend, gateOf } from '../client/backend.ts';
import type { RequestRow } from '../store/tables.ts';
import { type Form, FRESH_FORM, nextState, readForm } from './approval-form.ts';
import { formOf, readBody } from './body.ts';

/** Room for the ticks of 10,000 lines, and a reason. */
const LARGEST_BODY_BYTES = 512 * 1024;

type Env = { Variables: { request: RequestRow; token: string } };

function badLink(c: Context): Response {
  const advice =
    'Check that the whole link was copied from the mail. A link stops opening 30 days after its request expires.';
  return c.html(messagePage('This link is not valid', advice), 404);
}

function deadLink(c: Context): Response {
  return c.html(messagePage('This link no longer works', 'You are no longer an approver of this request.'), 403);
}

function badForm(c: Context, status: 400 | 413): Response {
  const advice = `Go back, let the page load fully, and choose Approve or Reject, with a reason of at most ${LONGEST_REASON.toLocaleString('en-US')} characters.`;
  return c.html(messagePage('Nothing was decided', advice), status);
}

/** GET and HEAD only read, because mail scanners open links. Only a POST of the form decides or edits. */
export function approvalRoutes(backend: Backend): Hono<Env> {
  async function render(
    c: Context<Env>,
    form?: Form,
    more: Partial<PageState> = {},
    request = c.var.request,
  ): Promise<Response> {
    const view = await viewRequest(await gateOf(backend), request);
    if (!view.authorised) return deadLink(c);
    const state = { ...(form ? nextState(view, form) : FRESH_FORM), token: c.var.token, ...more };
    // A refused edit is explained beside its fields, unless the line has none to show any more.
    if (state.editing && !view.lines.some((line) => line.number === state.editing?.number && canTick(line))) {
      state.problem = state.editing.problem;
      state.editing = undefined;
    }
    return c.html(approvalPage(view, state), (more.problem ?? more.editing?.problem) === undefined ? 200 : 409);
  }

  async function save(c: Context<Env>, form: Form, number: number): Promise<Response> {
    const { request } = c.var;
    const { values } = form;
    const edited = await submitEdit(backend, request.approval_id, {
      approver: request.approver,
      channel: 'link',
      request,
      number,
      values,
    });
    if (edited.kind === 'refused')
      return render(c, form, { editing: { number, values, problem: `The line was not changed: ${edited.why}` } });
    if (edited.request === undefined)
      return render(c, form, {
        saved: { number, outcome: `Line ${number} is changed, and has gone to other approvers.` },
      });
    // The form goes on under the request that shows the new revision.
    const token = tokenFor(backend.keys().current, 'link', edited.request);
    const saved = { number, outcome: `Line ${number} is changed. It is not approved yet.` };
    return render(c, form, { token, saved }, edited.request);
  }

  return new Hono<Env>()

    .use('/:token/*', async (c, next) => {
      const token = c.req.param('token') ?? '';
      const request = await requestOfToken(await gateOf(backend), 'link', token);
      if (request === undefined) return badLink(c);
      c.set('request', request);
      c.set('token', token);
      return next();
    })
    .get('/:token', (c) => render(c))
    .get('/:token/lines.csv', async (c) => {
      const view = await viewRequest(await gateOf(backend), c.var.request);
      if (!view.authorised) return deadLink(c);
      const headers = {
        'Content-Type': 'text/csv; charset=utf-8',
        'Content-Disposition': `attachment; filename="${view.id}.csv"`,
      };
      return c.body(linesCsv(view.lines), 200, headers);
    })
    .post('/:token', async (c) => {
      const body = await readBody(c.req.raw, LARGEST_BODY_BYTES);
      if (body === undefined) return badForm(c, 413);
      const form = readForm(await formOf(c.req.raw, body));
      if (form === undefined) return badForm(c, 400);
      if (form.action === 'save' && form.editing !== undefined) return save(c, form, form.editing);
      if (form.decision === undefined) return render(c, form);

      const { request } = c.var;
      const { decision: verdict, reason, unticked, offered: only } = form;
      if (verdict === 'approve' && only?.length && unticked.length === only.length) {
        return render(c, form, { problem: 'No line is ticked, so nothing was decided. Tick some, or reject.' });
      }
      const answer = {
        approver: request.approver,
        channel: 'link',
        request,
        verdict,
        reason,
        only,
        except: unticked,
      } as const;
      const decided = await submitAnswer(backend, request.approval_id, answer);
      if (decided.kind === 'refused')
        return render(c, form, { problem: `This answer was not recorded. ${decided.why}` });
      return render(c, undefined, { outcome: decided.outcome });
    });
}
