import type { Conversation, Reply } from 'countersign/testing';
import { type Action, CHANGES } from './changes.ts';
import { TRANSFER } from './tools.ts';

type Call = { tool: string; input: unknown };

const SCRIPT = `const results = [];
for (const { name, arguments: args } of input.reads) results.push(await tools[name](args).catch(String));
if (input.change) propose[input.change.name](input.change.arguments);
return results;`;

function direct({ name, arguments: input }: Action): Call {
  return { tool: name, input };
}

/** A script makes the reads up to the next change, and proposes it. The lines of one script have no order, and changes do. */
function inScripts(actions: Action[]): Call[] {
  const calls: Call[] = [];
  let reads: Action[] = [];
  const flush = (change?: Action): void => {
    if (change || reads.length > 0)
      calls.push({ tool: 'run_script', input: { name: 'serve_customer', code: SCRIPT, input: { reads, change } } });
    reads = [];
  };
  for (const action of actions) {
    if (Object.hasOwn(CHANGES, action.name)) flush(action);
    else if (action.name !== TRANSFER) reads.push(action);
    else {
      flush();
      calls.push(direct(action));
    }
  }
  flush();
  return calls;
}

/** Plays a model that knows the answer: it takes the reference actions in order, whatever comes of them. */
export function following(actions: Action[]): (conversation: Conversation) => Reply {
  return ({ turn, request }) => {
    const hasScripts = request.tools?.some(({ name }) => name === 'run_script');
    const call = (hasScripts ? inScripts(actions) : actions.map(direct))[turn - 1];
    return call === undefined ? 'That was the last of the reference actions.' : { calls: [call] };
  };
}
