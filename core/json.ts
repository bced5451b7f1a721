export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

/** JSON with sorted keys, so that equal values give equal text. */
export function canonicalJson(value: Json): string {
  if (Array.isArray(value)) return `[${value.map(canonicalJson).join(',')}]`;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  const fields = Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
  return `{${fields.map(([key, field]) => `${JSON.stringify(key)}:${canonicalJson(field)}`).join(',')}}`;
}

/** Like `JSON.stringify`, but throws where that would silently turn a value into `{}` or `null`. */
export function toJsonText(value: unknown): string {
  return JSON.stringify(value ?? null, (key, item: unknown) => {
    const lost = item instanceof Map || item instanceof Set || item instanceof Promise;
    if (lost || typeof item === 'bigint' || (typeof item === 'number' && !Number.isFinite(item))) {
      const kind = typeof item === 'number' ? String(item) : `a ${Object(item).constructor.name}`;
      throw new TypeError(`${key === '' ? 'the value' : `"${key}"`} is ${kind}, which JSON cannot hold`);
    }
    return item;
  });
}

/** Whether a value comes back from JSON as it went in. A `Date` does not. */
export function isPlainJson(value: unknown): value is Json {
  if (typeof value === 'number') return Number.isFinite(value);
  if (value === null || typeof value === 'string' || typeof value === 'boolean') return true;
  if (Array.isArray(value)) return value.every(isPlainJson);
  if (typeof value !== 'object' || ![Object.prototype, null].includes(Object.getPrototypeOf(value))) return false;
  return Object.values(value).every((field) => field === undefined || isPlainJson(field));
}
