import { RUNS } from './runs.ts';

/** In the SQL that SQLite and PostgreSQL share. A released migration never changes: add another. */
export const MIGRATIONS: readonly string[] = [RUNS];
