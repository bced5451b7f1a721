import type { Conversation, Reply } from 'countersign/testing';

/** Plays the model for `countersign dev --stand-in stand-in.ts`, and in tests through `startScriptedModel`. */
export default function reply({ task, results: [last] }: Conversation): Reply {
  if (last === undefined) {
    const id = /\d+/.exec(task)?.[0];
    return id === undefined ? 'The task names no order.' : { calls: [{ tool: 'get_order', input: { id } }] };
  }
  if (last.isError) return `That did not work: ${last.text}`;
  if (last.tool === 'get_order') {
    const { id, item, cents, currency } = last.json;
    return {
      text: `I propose a full refund for the ${item}.`,
      calls: [{ tool: 'refund_order', input: { id, cents, currency } }],
    };
  }
  return last.json.status === 'done' ? 'The order is refunded.' : `Nothing was refunded. ${last.json.reason}`;
}
