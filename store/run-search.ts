import { type RawBuilder, sql } from 'kysely';

const MOST_WORDS = 8;

/** SQLite folds the case of ASCII letters only, so a word with others is tried in each of its usual cases. */
function spellingsOf(word: string): string[] {
  const lower = word.toLowerCase();
  const cases = [word, lower, word.toUpperCase(), lower.replace(/^./u, (first) => first.toUpperCase())];
  return [...new Set(cases.map((each) => each.replace(/[A-Z]/g, (letter) => letter.toLowerCase())))];
}

/** Whether every word is somewhere in a run's id, task or requester. */
export function mentioning(search: string): RawBuilder<boolean> {
  const text = sql`lower(runs.id || ' ' || runs.task || ' ' || coalesce(runs.requested_by, ''))`;
  const conditions = (search.match(/\S+/g) ?? []).slice(0, MOST_WORDS).map((word) => {
    // A task is stored as JSON.
    const patterns = spellingsOf(JSON.stringify(word).slice(1, -1)).map((each) => `%${each.replace(/[!%_]/g, '!$&')}%`);
    const tests = patterns.map((pattern) => sql`${text} like ${pattern} escape '!'`);
    return sql`(${sql.join(tests, sql` or `)})`;
  });
  return sql<boolean>`${sql.join([sql`1 = 1`, ...conditions], sql` and `)}`;
}
