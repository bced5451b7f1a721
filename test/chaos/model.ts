import { startScriptedModel } from 'countersign/testing';

const SCRIPT = `
const indexes = [...Array(await tools.count({ batch: input.batch })).keys()];
const invoices = await mapLimit(indexes, 4, (index) => tools.invoice({ batch: input.batch, index }));
for (const { tool, ref, cents, abortable } of invoices) propose[tool]({ ref, cents, abortable });
return invoices.length;`;

/** Proposes one batch in each turn, after the errors that the plan has for that turn. A run's task is its id. */
export function startModel(trial) {
  return startScriptedModel(({ task, turn }) => {
    const job = trial.jobs.get(task);
    const batch = job.batches[turn - 1];
    if (batch === undefined) return 'Done.';
    const status = batch.modelFaults.shift();
    if (status !== undefined) {
      trial.count(`model_${status}`);
      return { error: { status, headers: status === 429 ? { 'retry-after': '1' } : {} } };
    }
    if (job.kind === 'script')
      return { calls: [{ tool: 'run_script', input: { name: 'pay_all', code: SCRIPT, input: { batch: batch.id } } }] };
    return {
      calls: batch.lines.map(({ tool, ref, cents, abortable }) => ({ tool, input: { ref, cents, abortable } })),
    };
  });
}
