import type Anthropic from '@anthropic-ai/sdk';
import type { StepRef, TurnRef } from '../core/steps.ts';
import type { Db, TurnRow } from '../store/tables.ts';
import { findTurn } from '../store/turns.ts';

export interface ToolUse {
  id: string;
  position: number;
  name: string;
  input: unknown;
}

export function blocksOf(turn: Pick<TurnRow, 'content'>): Anthropic.ContentBlock[] {
  return JSON.parse(turn.content);
}

export function textOf(turn: TurnRow): string {
  return blocksOf(turn)
    .map((block) => (block.type === 'text' ? block.text : ''))
    .join('')
    .trim();
}

export function toolUsesOf(turn: TurnRow): ToolUse[] {
  return blocksOf(turn)
    .filter((block) => block.type === 'tool_use')
    .map(({ id, name, input }, index) => ({ id, position: index + 1, name, input: input ?? {} }));
}

/** A call in a turn that stopped for any other reason may be cut off, however whole it looks. */
export function runnableUsesOf(turn: TurnRow): ToolUse[] {
  return turn.stop_reason === 'tool_use' ? toolUsesOf(turn) : [];
}

export async function getTurn(db: Db, ref: TurnRef): Promise<TurnRow> {
  const turn = await findTurn(db, ref);
  if (turn === undefined) throw new Error(`Turn ${ref.turn} is not in the store.`);
  return turn;
}

export async function getToolUse(db: Db, step: StepRef): Promise<ToolUse> {
  const use = runnableUsesOf(await getTurn(db, step))[step.position - 1];
  if (use === undefined) throw new Error(`Turn ${step.turn} has no tool use ${step.position} that may run.`);
  return use;
}
