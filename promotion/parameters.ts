import { z } from 'zod';
import type { CheckedConfig } from '../core/config.ts';
import { messageOf } from '../core/errors.ts';
import { isPlainJson } from '../core/json.ts';
import { versionName } from '../core/procedure-records.ts';
import { type JsonSchema, type Parsed, parseWith } from '../core/schema.ts';
import { MIB } from '../core/script-limits.ts';
import { clip } from '../core/text.ts';
import type { ProcedureRow } from '../store/procedure-tables.ts';

const LARGEST_INPUT_BYTES = 4 * MIB;
const CHECK_TIMEOUT_MS = 30_000;

/** Gives the parameters as JSON. A version that the config lists is checked by its own schema, refinements and all. */
export async function parseParameters(
  config: CheckedConfig,
  row: ProcedureRow,
  input: unknown,
): Promise<Parsed<string>> {
  const invalid = (problem: string): Parsed<never> => ({
    ok: false,
    problem: `Invalid input for ${versionName(row)}: ${problem}`,
  });
  try {
    if (Object(input) !== input || Array.isArray(input) || !isPlainJson(input))
      return invalid('it must be a JSON object');
    if (Buffer.byteLength(JSON.stringify(input)) > LARGEST_INPUT_BYTES)
      return invalid('it is larger than the limit of 4 MiB');
    const stored: JsonSchema = JSON.parse(row.parameters);
    const known = Object.keys(stored.properties ?? {});
    // zod drops a key that it does not know, and a misspelt parameter would then take its default.
    const stray = stored.additionalProperties
      ? undefined
      : Object.keys(Object(input)).find((key) => !known.includes(key));
    if (stray !== undefined)
      return invalid(`${clip(stray, 100)}: there is no such parameter. It has ${known.join(', ') || 'none'}`);

    const own = config.procedures.get(versionName(row))?.input;
    const parsed = await parseWith(own ?? z.fromJSONSchema(stored), input, CHECK_TIMEOUT_MS);
    if (!parsed.ok) return invalid(parsed.problem);
    if (!isPlainJson(parsed.value)) return invalid('its schema turns it into something other than plain JSON');
    // An inferred schema changes nothing but the order of keys, which a script can see.
    return { ok: true, value: JSON.stringify(own ? parsed.value : input) };
  } catch (error) {
    return invalid(messageOf(error));
  }
}
