import { CountersignError } from '../core/errors.ts';
import { count } from '../core/text.ts';
import { type Flags, show, showPage } from './output.ts';
import { withClient } from './with-client.ts';

export function artifacts(
  id: string,
  named: string[],
  flags: Flags & { out?: string; overwrite?: boolean },
): Promise<void> {
  const { out, overwrite } = flags;
  const names = named.length > 0 ? named : undefined;
  const empty = 'The run has saved no artifacts.';
  if (out === undefined && overwrite) throw new CountersignError('invalid', '--overwrite needs --out <folder>.');
  return withClient(flags, async (client) => {
    if (out !== undefined) {
      const written = await client.artifacts.download(id, { to: out, names, overwrite });
      return show(flags, written, () => written.map(({ path }) => path).join('\n') || empty);
    }
    const items = await client.artifacts.list(id, { names });
    showPage(
      flags,
      { items, next: null },
      {
        empty,
        columns: { NAME: ({ name }) => name, SIZE: ({ size }) => count(size, 'byte'), STEP: ({ step }) => step },
      },
    );
  });
}
