import { type Context, Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { z } from 'zod';
import { LONGEST_REASON } from '../approvals/decide.ts';
import { describeApproval, viewOf } from '../approvals/describe.ts';
import { approvalPage, messagePage } from '../approvals/page.tsx';
import { requestOfToken } from '../approvals/token.ts';
import { answerFields, submit } from '../client/approvals.ts';
import type { Backend } from '../client/backend.ts';

const LARGEST_BODY_BYTES = 64 * 1024;
const form = z.object(answerFields);

function badLink(c: Context): Response {
  const advice =
    'Check that the whole link was copied from the mail. A link stops opening 30 days after its request expires.';
  return c.html(messagePage('This link is not valid', advice), 404);
}

function badForm(c: Context, status: 400 | 413): Response {
  const advice = `Go back and choose Approve or Reject, with a reason of at most ${LONGEST_REASON.toLocaleString('en-US')} characters.`;
  return c.html(messagePage('Nothing was decided', advice), status);
}

/** GET and HEAD only read, because mail scanners open links. Only a POST of the form decides. */
export function approvalRoutes(backend: Backend, secret: string): Hono {
  const { db } = backend;
  return new Hono()
    .get('/:token', async (c) => {
      const request = await requestOfToken(db, secret, c.req.param('token'));
      if (request === undefined) return badLink(c);
      return c.html(approvalPage(viewOf(await describeApproval(db, request.approval_id), request)));
    })
    .post('/:token', bodyLimit({ maxSize: LARGEST_BODY_BYTES, onError: (c) => badForm(c, 413) }), async (c) => {
      const request = await requestOfToken(db, secret, c.req.param('token'));
      if (request === undefined) return badLink(c);
      // With `all`, a field sent twice is a list, and so is refused rather than read one way or the other.
      const { data } = form.safeParse(await c.req.parseBody({ all: true }).catch(() => undefined));
      if (data === undefined) return badForm(c, 400);
      const { approval, refusal } = await submit(backend, request, {
        verdict: data.decision,
        reason: data.reason,
        channel: 'link',
      });
      return c.html(approvalPage(viewOf(approval, request), refusal), refusal === undefined ? 200 : 409);
    });
}
