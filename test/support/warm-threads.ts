import { Worker } from '@temporalio/worker';

// Half the cost of a test's stack is the thread in which Temporal runs workflows. So a worker that stops leaves its
// thread to the next one. Workers that tests start as processes make their own.

const WARM = Symbol.for('countersign.warm-threads');

if (!Worker[WARM]) {
  const idle = [];
  const [bundleOf, threadOf] = [Worker.getOrCreateBundle, Worker.createWorkflowCreator];
  let bundle: unknown;
  Worker[WARM] = true;
  Worker.getOrCreateBundle = (...args) => (bundle ??= bundleOf.apply(Worker, args));
  Worker.createWorkflowCreator = async (...args) => {
    const thread = idle.pop() ?? (await threadOf.apply(Worker, args));
    return { createWorkflow: (options) => thread.createWorkflow(options), destroy: async () => void idle.push(thread) };
  };
}
