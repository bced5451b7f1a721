export { type SqlQueryOptions, type SqlToolsOptions, sqlQuery, sqlTools } from './sql/tools.ts';
