import { attend } from './attend.ts';
import { parseJsonFlag } from './json-flag.ts';
import type { Flags } from './output.ts';
import { withClient } from './with-client.ts';

type StartFlags = Flags & { detach?: boolean; id?: string; as?: string };

export function startAgent(agent: string, task: string, flags: StartFlags): Promise<void> {
  return withClient(flags, async (client, backend) => {
    await attend(client, backend, await client.runs.start({ agent, task, id: flags.id, as: flags.as }), flags);
  });
}

export function startProcedure(name: string, flags: StartFlags & { input?: string }): Promise<void> {
  const input = parseJsonFlag('--input', flags.input);
  return withClient(flags, async (client, backend) => {
    await attend(client, backend, await client.procedures.run(name, { input, id: flags.id, as: flags.as }), flags);
  });
}
