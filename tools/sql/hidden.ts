/** Whether `hide` names the table, or this column of it. Names in SQLite ignore case. */
export function hides(hide: readonly string[], table: string, column?: string): boolean {
  const names = [table, ...(column === undefined ? [] : [`${table}.${column}`])].map((name) => name.toLowerCase());
  return hide.some((entry) => names.includes(entry.toLowerCase()));
}
