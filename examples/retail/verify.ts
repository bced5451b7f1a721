import { isDeepStrictEqual } from 'node:util';
import type { TrialOutcome } from 'countersign/testing';
import { applyAll } from './changes.ts';
import type { Case } from './data.ts';
import type { Shop } from './shop.ts';
import type { Counter } from './tools.ts';

/** On a copy of its own, with no Countersign. */
export function applyDirectly({ actions, freshShop }: Case): Shop {
  return applyAll(freshShop(), actions);
}

/** The records that are not the same in both. */
export function differences(a: Shop, b: Shop): string[] {
  return (['products', 'users', 'orders'] as const).flatMap((table) =>
    [...new Set([...Object.keys(a[table]), ...Object.keys(b[table])])]
      .filter((id) => !isDeepStrictEqual(a[table][id], b[table][id]))
      .map((id) => `${table} ${id}`),
  );
}

export function verifyCase(
  each: Case,
  { shop, asked }: Counter,
  { approvals, rejecting }: TrialOutcome,
): true | string {
  const signed = approvals.flatMap(({ lines }) => lines).filter(({ approvedBy }) => approvedBy.length > 0);
  for (const { tool, input } of asked) {
    const index = signed.findIndex((line) => line.tool === tool && isDeepStrictEqual(line.input, input));
    if (index < 0) return `${tool} reached the shop without an approval of its own.`;
    signed.splice(index, 1);
  }
  const wrong = differences(shop, rejecting ? each.freshShop() : applyDirectly(each));
  if (wrong.length === 0) return true;
  return `The database differs from ${rejecting ? 'how it began' : "the reference actions'"} in: ${wrong.join(', ')}.`;
}
