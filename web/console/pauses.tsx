import { type Context, Hono } from 'hono';
import type { FC } from 'hono/jsx';
import type { Pause } from '../../core/replay-records.ts';
import { visible } from '../../core/text.ts';
import type { Env } from '../site.ts';
import { allow, attempt, goTo, type Problem, typed } from './access.ts';
import { Field, Form, Only, Select, Submit, Time } from './parts.tsx';
import { page } from './shell.tsx';

export const Pauses: FC<{ pauses: Pause[] }> = ({ pauses }) => (
  <>
    {pauses.map(({ agent, by, reason, since }) => (
      <div class="notice wait row">
        <span>
          <b>{agent === null ? 'All effects are paused' : `The effects of ${agent} are paused`}</b> since{' '}
          <Time at={since} />
          {by && `, by ${by}`}
          {reason ? `: ${visible(reason)}` : '.'}
        </span>
        <Only audience="operator">
          <Form to="/resume" class="end">
            <input type="hidden" name="agent" value={agent ?? ''} />
            <Submit look="plain">{agent === null ? 'Lift every pause' : `Resume ${agent}`}</Submit>
          </Form>
        </Only>
      </div>
    ))}
  </>
);

async function pausePage(c: Context<Env>, problem?: Problem): Promise<Response> {
  const { backend, client } = c.var.site;
  const { agents } = await backend.config();
  const content = (
    <>
      <Pauses pauses={await client.effects.pauses()} />
      <Form to="/pause" class="card">
        <p>No effect begins until you resume. Runs go on reading and asking, and approved lines wait.</p>
        <Field label="Agent">
          <Select name="agent" value={typed(c, 'agent')} options={[['', 'All agents'], ...agents.keys()]} />
        </Field>
        <Field label="Reason (optional)">
          <input type="text" name="reason" value={typed(c, 'reason')} maxlength={1000} />
        </Field>
        <Submit look="danger">Pause effects</Submit>
      </Form>
    </>
  );
  return page(c, { title: 'Pause effects', section: 'Runs', up: ['Runs', '/runs'], narrow: true, problem }, content);
}

function scopeOf(c: Context<Env>): { as: string; agent: string | undefined } {
  return { as: c.var.visitor.person, agent: typed(c, 'agent') || undefined };
}

async function pause(c: Context<Env>): Promise<Response> {
  await c.var.site.client.effects.pause({ ...scopeOf(c), reason: typed(c, 'reason').trim() || undefined });
  return goTo(c, '/runs');
}

async function resume(c: Context<Env>): Promise<Response> {
  await c.var.site.client.effects.resume(scopeOf(c));
  return goTo(c, '/runs');
}

export const pauseRoutes = new Hono<Env>()
  .get('/pause', allow('operator'), (c) => pausePage(c))
  .post('/pause', allow('operator'), attempt(pause, pausePage))
  .post('/resume', allow('operator'), attempt(resume, pausePage));
