import { all } from './deployment.ts';
import { OPS } from './plan.ts';
import { stateOf } from './runs.ts';

/** All that Countersign says, and then all that the bank says. */
export async function gather({ client, bank }) {
  return {
    runs: await all(client.runs.list),
    effects: await all(client.effects.list),
    approvals: await all(client.approvals.list, { status: 'all' }),
    audit: await client.audit.verify(),
    ...(await bank.ask('books')),
  };
}

/** Until no run can go further without an operator, who has been mailed about every effect that is held. */
export async function cameToRest(trial, { client }) {
  const resting = new Set();
  const rests = async (id) => {
    const run = await client.runs.get(id);
    trial.note({ kind: stateOf(run), runId: id });
    if (run.status === 'running' || (run.status === 'waiting' && run.reason !== 'unknown_effect')) return false;
    if (run.lines.pending || run.lines.approved || run.lines.running) return false;
    const unknown = await all(client.effects.list, { runId: id, status: 'unknown' });
    return unknown.every((effect) => trial.alerted.has(effect.id)) && (unknown.length > 0 || run.status !== 'waiting');
  };
  await trial.until(async () => {
    if (trial.busy) return false;
    // A late answer can move a run that was held, so the last pass looks at all of them again.
    const doubtful = [...trial.jobs.keys()].filter((id) => !resting.has(id));
    for (const id of doubtful) if (await rests(id)) resting.add(id);
    if (resting.size < trial.jobs.size) return false;
    for (const id of trial.jobs.keys()) if (!(await rests(id))) resting.delete(id);
    return resting.size === trial.jobs.size && !trial.busy;
  }, 500);
}

/** Resolves each held effect by what the bank says, retries those that did not happen, and waits for every run. */
export async function clearUp(trial, { client, bank, workflows }) {
  const open = new Set(trial.jobs.keys());
  const unlessRefused = (work, what) =>
    work.then(
      () => trial.count(what),
      (error) => error.code === 'refused' || Promise.reject(error),
    );

  await trial.until(async () => {
    const held = (await all(client.effects.list, { status: 'unknown' })).filter(({ id }) => trial.alerted.has(id));
    for (const { id, idempotencyKey: key, input } of held) {
      const answer = await bank.ask('find', { key, ref: input.ref });
      const resolved = client.effects.resolve(id, { as: OPS, ...answer });
      await unlessRefused(resolved, answer.happened ? 'resolved_happened' : 'resolved_did_not_happen');
    }
    for (const { id } of await all(client.effects.list, { status: 'failed' }))
      await unlessRefused(client.effects.retry(id, { as: OPS }), 'retried');
    for (const id of open) {
      const run = await client.runs.get(id);
      trial.note({ kind: stateOf(run), runId: id });
      const closed = async () => (await workflows.getHandle(id).describe()).status.name !== 'RUNNING';
      if (run.endedAt !== null && !run.lines.failed && !run.lines.unknown && (await closed())) open.delete(id);
    }
    return open.size === 0 && !trial.busy;
  }, 500);
}
