import { existsSync } from 'node:fs';
import type { Backend } from '../client/backend.ts';
import { type Client, clientOn, connect } from '../client/client.ts';
import { locate } from '../client/settings.ts';
import { placeOf } from '../store/open.ts';
import { type Flags, note } from './output.ts';

export async function withClient(
  flags: Flags,
  use: (client: Client, backend: Backend) => Promise<void>,
): Promise<void> {
  const { kind, name } = placeOf(locate().databaseUrl);
  if (kind === 'sqlite' && !existsSync(name))
    note(`There was no store at ${name}, so this is a new, empty one. Is COUNTERSIGN_DATABASE_URL right?`);
  const backend = await connect({ config: flags.config });
  try {
    await use(clientOn(backend, 'cli'), backend);
  } finally {
    await backend.close();
  }
}
