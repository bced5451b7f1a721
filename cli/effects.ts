import type { PageOptions } from '../client/backend.ts';
import { CountersignError } from '../core/errors.ts';
import type { EffectStatus } from '../core/records.ts';
import { clip, formatTime } from '../core/text.ts';
import { parseJsonFlag } from './json-flag.ts';
import { type Flags, show, showPage } from './output.ts';
import { withClient } from './with-client.ts';

export function list(flags: Flags & PageOptions & { status?: EffectStatus; run?: string }): Promise<void> {
  const { limit, after, status, run: runId } = flags;
  return withClient(flags, async (client) => {
    showPage(flags, await client.effects.list({ limit, after, status, runId }), {
      empty: 'There are no such effects.',
      columns: {
        ID: ({ id }) => id,
        RUN: ({ runId }) => runId,
        STATUS: ({ status }) => status,
        STARTED: ({ startedAt }) => formatTime(startedAt),
        CALL: ({ tool, input }) => `${tool}(${clip(JSON.stringify(input), 60)})`,
      },
    });
  });
}

export function resolve(
  id: string,
  flags: Flags & { as: string; happened?: true; didNotHappen?: true; output?: string },
): Promise<void> {
  if (!flags.happened && !flags.didNotHappen)
    throw new CountersignError('invalid', 'Give --happened or --did-not-happen.');
  const output = parseJsonFlag('--output', flags.output);
  return withClient(flags, async (client) => {
    const effect = await client.effects.resolve(id, { as: flags.as, happened: flags.happened === true, output });
    show(flags, effect, ({ status }) => `Effect ${id} is now ${status}.`);
  });
}
