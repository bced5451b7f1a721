import type { Backend } from '../client/backend.ts';
import { type Client, clientOn, connect } from '../client/client.ts';
import type { Flags } from './output.ts';

export async function withClient(
  flags: Flags,
  use: (client: Client, backend: Backend) => Promise<void>,
): Promise<void> {
  const backend = await connect({ config: flags.config });
  try {
    await use(clientOn(backend, 'cli'), backend);
  } finally {
    await backend.close();
  }
}
