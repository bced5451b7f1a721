import type { ChangeTool } from '../core/check-tool.ts';
import { messageOf } from '../core/errors.ts';
import { isPlainJson, type Json } from '../core/json.ts';
import { type Parsed, parseWith } from '../core/schema.ts';

/** More than a person could be asked to read for one line. */
const LARGEST_ARGUMENTS_BYTES = 256 * 1024;

/** Parses a change's arguments once. From here on they are stored, shown, signed and run exactly as they are. */
export async function parseChange(tool: ChangeTool, input: unknown): Promise<Parsed<Json>> {
  const invalid = (problem: string): Parsed<Json> => ({
    ok: false,
    problem: `Invalid arguments for ${tool.name}: ${problem}`,
  });
  try {
    const parsed = await parseWith(tool.input, input);
    if (!parsed.ok) return invalid(parsed.problem);
    if (!isPlainJson(parsed.value)) {
      return invalid(
        "its input schema turns them into something other than plain JSON. That is for the tool's author to fix",
      );
    }
    const text = JSON.stringify(parsed.value);
    if (Buffer.byteLength(text) > LARGEST_ARGUMENTS_BYTES) return invalid('they are larger than the limit of 256 KiB');
    return { ok: true, value: JSON.parse(text) };
  } catch (error) {
    return invalid(messageOf(error));
  }
}
