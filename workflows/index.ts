export { agentRun } from './agent.ts';
