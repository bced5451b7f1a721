import type { AgentDefinition } from 'countersign';

export declare const agents: AgentDefinition[];
