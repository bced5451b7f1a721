import type { ToolDefinition } from 'countersign';

export declare const tools: ToolDefinition[];
