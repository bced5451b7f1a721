import { messageOf, ToolError } from '../../core/errors.ts';
import { parseExactly } from '../exact-json.ts';
import type { ListedTool } from './listing.ts';
import type { Server } from './server.ts';
import type { CallResult } from './session.ts';

export interface Target {
  server: Server;
  tool: ListedTool;
  timeout: number;
  /** Whether a schema describes the result. */
  typed: boolean;
}

type Args = Record<string, unknown>;

function errorOf({ content, structuredContent }: CallResult): string {
  const text = (content ?? []).flatMap(({ text }) => text ?? []).join('\n');
  return text || JSON.stringify(structuredContent) || 'It gave no reason.';
}

function resultOf({ content, structuredContent }: CallResult, typed: boolean): unknown {
  if (structuredContent !== undefined && structuredContent !== null) return structuredContent;
  const blocks = content ?? [];
  if (blocks.some(({ type }) => type !== 'text')) return blocks;
  const text = blocks.map(({ text }) => text).join('\n');
  try {
    return typed && /^\s*[[{]/.test(text) ? parseExactly(text) : text;
  } catch {
    return text;
  }
}

/** Half the time is left for the call itself. */
function patience(timeout: number): number {
  return Math.ceil(timeout / 2);
}

/** The engine repeats a read after anything but a `ToolError`. */
export async function read(
  { server, tool, timeout, typed }: Target,
  args: Args,
  signal: AbortSignal,
): Promise<unknown> {
  const session = await server.ready(tool, 'if due', patience(timeout));
  signal.throwIfAborted();
  const result = await session.call({ name: tool.name, arguments: args }, timeout, signal).catch((error: unknown) => {
    throw new Error(`${server.label} did not answer. ${messageOf(error)}`);
  });
  if (result.isError) throw new ToolError(errorOf(result));
  return resultOf(result, typed);
}

/** Sends at most once. To the ledger a `ToolError` means "it did not happen", and any other error "unknown". */
export async function change(
  { server, tool, timeout, typed }: Target,
  args: Args,
  { signal, idempotencyKey }: { signal: AbortSignal; idempotencyKey: string },
  didNotHappen: ((message: string) => unknown) | undefined,
): Promise<unknown> {
  const session = await server.ready(tool, 'always', patience(timeout)).catch((error: unknown) => {
    throw new ToolError(messageOf(error));
  });
  if (signal.aborted || !session.open) throw new ToolError(`${server.label} was not ready, so nothing was sent.`);

  const call = { name: tool.name, arguments: args, _meta: { 'countersign/idempotencyKey': idempotencyKey } };
  const result = await session.call(call, timeout, signal).catch((error: unknown) => {
    throw new Error(`${server.label} was sent the call and did not answer. ${messageOf(error)}`);
  });
  if (!result.isError) return resultOf(result, typed);
  const message = errorOf(result);
  // A server reports "no such invoice" and "the bank timed out" in the same way.
  if (didNotHappen?.(message) === true) throw new ToolError(message);
  throw new Error(`${server.label} answered with an error, which may have come after the change: ${message}`);
}
