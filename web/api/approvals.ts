import { z } from 'zod';
import { answerFields } from '../../client/approvals.ts';
import { paging } from '../../client/backend.ts';
import { listOwnApprovals, wasAsked } from '../../client/own-approvals.ts';
import { APPROVAL_STATUSES } from '../../core/records.ts';
import { personOf } from './authenticate.ts';
import { Failure } from './failure.ts';
import { approval, pageOf } from './records.ts';
import { type Call, type Route, route } from './route.ts';

/** Someone else's approval gets the same answer as one that does not exist. */
async function checkVisible({ backend, token, params: { id } }: Call<'{id}'>): Promise<void> {
  if (token.scopes.includes('read') || (await wasAsked(backend, personOf(token), id))) return;
  throw new Failure('not_found', `There is no approval "${id}" for ${token.person}.`);
}

export const APPROVAL_ROUTES: Route[] = [
  route({
    name: 'listApprovals',
    method: 'get',
    path: '/approvals',
    summary: "List approvals, newest first. Without the scope read, only those of the token's person",
    scopes: ['read', 'decide'],
    query: z.strictObject({
      ...paging,
      status: z.enum([...APPROVAL_STATUSES, 'all']).default('pending'),
      runId: z.string().optional(),
    }),
    result: pageOf(approval),
    handle: ({ backend, client, token, query }) =>
      token.scopes.includes('read') ? client.approvals.list(query) : listOwnApprovals(backend, personOf(token), query),
  }),
  route({
    name: 'getApproval',
    method: 'get',
    path: '/approvals/{id}',
    summary: 'Read an approval',
    scopes: ['read', 'decide'],
    result: approval,
    async handle(call) {
      await checkVisible(call);
      return call.client.approvals.get(call.params.id);
    },
  }),
  route({
    name: 'decide',
    method: 'post',
    path: '/approvals/{id}/decisions',
    summary: "Answer for all the lines that wait for the token's person",
    scopes: ['decide'],
    body: z.strictObject({
      ...answerFields,
      version: z
        .int('give the version of the approval as you read it')
        .describe('The `version` that was looked at. If a line has changed since, nothing is decided.'),
      except: z.array(z.int().min(1)).optional().describe('With approve: the numbers of lines to reject instead.'),
    }),
    result: approval,
    async handle(call) {
      await checkVisible(call);
      return call.client.approvals.decide(call.params.id, { ...call.body, as: personOf(call.token) });
    },
  }),
];
