import { z } from 'zod';
import { messageOf } from '../../core/errors.ts';
import { MIB } from '../../core/script-limits.ts';
import { clip } from '../../core/text.ts';
import { readBody } from '../body.ts';
import { Failure } from './failure.ts';

const DEEPEST = 64;

function checkJson(value: unknown, depth: number): void {
  if (typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER)
    throw new Failure('invalid', `A number near ${value} is too large to be read exactly. Send it as a string.`);
  if (typeof value !== 'object' || value === null) return;
  if (depth > DEEPEST) throw new Failure('invalid', `The body is nested more than ${DEEPEST} levels deep.`);
  for (const item of Object.values(value)) checkJson(item, depth + 1);
}

/** No body is the same as `{}`. */
export async function readJson(request: Request, limit: number): Promise<unknown> {
  const bytes = await readBody(request, limit);
  if (bytes === undefined) throw new Failure('too_large', `The body is larger than the limit of ${limit / MIB} MiB.`);
  if (bytes.length === 0) return {};
  if (!/^application\/json\s*(;|$)/i.test(request.headers.get('Content-Type') ?? ''))
    throw new Failure('unsupported_media_type', 'Send JSON, with "Content-Type: application/json".');
  let value: unknown;
  try {
    value = JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes));
  } catch (error) {
    throw new Failure('invalid', `The body is not JSON in UTF-8: ${messageOf(error)}`);
  }
  checkJson(value, 1);
  return value;
}

/** Gives each parameter the type that its schema has, where its text allows that. */
export function queryReader(schema: z.ZodType): (query: URLSearchParams) => Record<string, unknown> {
  const { properties = {} } = z.toJSONSchema(schema, { io: 'input' });
  const typed = (name: string, text: string): unknown => {
    const { type } = Object(properties[name]);
    if (type === 'integer' && /^-?\d+$/.test(text)) return Number(text);
    return type === 'boolean' && /^(true|false)$/i.test(text) ? text.toLowerCase() === 'true' : text;
  };
  return (query) => {
    const values = new Map<string, unknown>();
    for (const [name, text] of query) {
      if (values.has(name)) throw new Failure('invalid', `${clip(name, 100)}: is given twice. It takes one value.`);
      values.set(name, typed(name, text));
    }
    return Object.fromEntries(values);
  };
}
