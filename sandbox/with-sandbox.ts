import { Sandbox } from './sandbox.ts';

/** For a process that is no worker, and has a few scripts to run. */
export async function withSandbox<T>(use: (sandbox: Sandbox) => Promise<T>): Promise<T> {
  const sandbox = new Sandbox(1);
  try {
    return await use(sandbox);
  } finally {
    await sandbox.close();
  }
}
