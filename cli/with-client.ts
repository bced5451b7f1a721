import { existsSync } from 'node:fs';
import type { Backend } from '../client/backend.ts';
import { type Client, clientOn, connect } from '../client/client.ts';
import { locate } from '../client/settings.ts';
import { sqlitePath } from '../store/open.ts';
import { type Flags, note } from './output.ts';

export async function withClient(
  flags: Flags,
  use: (client: Client, backend: Backend) => Promise<void>,
): Promise<void> {
  const path = sqlitePath(locate().databaseUrl);
  if (!existsSync(path))
    note(`There was no store at ${path}, so this is a new, empty one. Is COUNTERSIGN_DATABASE_URL right?`);
  const backend = await connect({ config: flags.config });
  try {
    await use(clientOn(backend, 'cli'), backend);
  } finally {
    await backend.close();
  }
}
