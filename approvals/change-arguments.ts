import type { ChangeTool } from '../core/check-tool.ts';
import { messageOf } from '../core/errors.ts';
import { contentHash } from '../core/ids.ts';
import { canonicalJson, isPlainJson, type Json } from '../core/json.ts';
import { type Parsed, parseWith } from '../core/schema.ts';
import type { LineRow } from '../store/tables.ts';

/** More than a person could be asked to read for one line. */
const LARGEST_ARGUMENTS_BYTES = 256 * 1024;

export interface Arguments {
  /** From here on these are stored, shown, signed and run exactly as they are. */
  input: Json;
  /** As they were given. */
  raw: Json;
}

export async function parseChange(tool: ChangeTool, raw: unknown): Promise<Parsed<Arguments>> {
  const invalid = (problem: string): Parsed<never> => ({
    ok: false,
    problem: `Invalid arguments for ${tool.name}: ${problem}`,
  });
  try {
    const rawText = JSON.stringify(raw);
    const parsed = await parseWith(tool.input, raw, tool.timeout);
    if (!parsed.ok) return invalid(parsed.problem);
    if (!isPlainJson(parsed.value)) {
      return invalid(
        "its input schema turns them into something other than plain JSON. That is for the tool's author to fix",
      );
    }
    const text = JSON.stringify(parsed.value);
    if ([text, rawText].some((each) => Buffer.byteLength(each) > LARGEST_ARGUMENTS_BYTES)) {
      return invalid('they are larger than the limit of 256 KiB');
    }
    return { ok: true, value: { input: JSON.parse(text), raw: JSON.parse(rawText) } };
  } catch (error) {
    return invalid(messageOf(error));
  }
}

const schemaHashes = new WeakMap<ChangeTool, string>();

export function schemaHash(tool: ChangeTool): string {
  const hash = schemaHashes.get(tool) ?? contentHash(JSON.stringify(tool.inputSchema));
  schemaHashes.set(tool, hash);
  return hash;
}

/** False if a deployment has changed the tool's input schema so that these arguments would now come out differently. */
export async function stillFits(tool: ChangeTool, line: LineRow): Promise<boolean> {
  if (line.schema_hash === schemaHash(tool)) return true;
  const parsed = await parseChange(tool, JSON.parse(line.raw_input));
  return parsed.ok && canonicalJson(parsed.value.input) === canonicalJson(JSON.parse(line.input));
}
