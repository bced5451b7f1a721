import { PostgresAdapter, type RawBuilder, sql } from 'kysely';
import type { Db } from './tables.ts';

const MOST_WORDS = 8;

/** SQLite folds the case of ASCII letters only, so a word with others is tried in each of its usual cases. */
function spellingsOf(word: string): string[] {
  const lower = word.toLowerCase();
  const cases = [word, lower, word.toUpperCase(), lower.replace(/^./u, (first) => first.toUpperCase())];
  return [...new Set(cases.map((each) => each.replace(/[A-Z]/g, (letter) => letter.toLowerCase())))];
}

/** Whether every word is somewhere in a run's id, task or requester. A word that none has is tried on every run. */
export function mentioning(db: Db, search: string): RawBuilder<boolean> {
  // SQLite's `like` ignores case by itself, and `lower` on each row would take most of the time.
  const like = sql.raw(db.getExecutor().adapter instanceof PostgresAdapter ? 'ilike' : 'like');
  const conditions = (search.match(/\S+/g) ?? []).slice(0, MOST_WORDS).map((word) => {
    // A task is stored as JSON.
    const patterns = spellingsOf(JSON.stringify(word).slice(1, -1)).map((each) => `%${each.replace(/[!%_]/g, '!$&')}%`);
    const tests = ['runs.task', 'runs.id', 'runs.requested_by'].flatMap((column) =>
      patterns.map((pattern) => sql`${sql.ref(column)} ${like} ${pattern} escape '!'`),
    );
    return sql`(${sql.join(tests, sql` or `)})`;
  });
  return sql<boolean>`${sql.join([sql`1 = 1`, ...conditions], sql` and `)}`;
}
