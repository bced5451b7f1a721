export type { Credentials } from './credentials.ts';
export { type HttpToolOptions, httpTool } from './http/tool.ts';
export type { McpToolOptions, McpToolsOptions } from './mcp/options.ts';
export { mcpTools } from './mcp/tools.ts';
export { type SqlQueryOptions, type SqlToolsOptions, sqlQuery, sqlTools } from './sql/tools.ts';
