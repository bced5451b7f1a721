export { agentRun } from './agent.ts';
export { procedureRun } from './procedure.ts';
export { retryRun } from './retry.ts';
export { scheduledRun } from './schedule.ts';
