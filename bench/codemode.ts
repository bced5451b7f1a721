import { spawnSync } from 'node:child_process';
import { copyFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Bench } from './harness/bench.ts';
import { type Reads, scriptFor, sumOf } from './reads.ts';

interface Peer {
  execute(code: string): Promise<{ ms: number; result?: unknown; error?: string; logged: number }>;
  stop(): Promise<void>;
}

const PEERS = new URL('peers/', import.meta.url);

function installPeers(): void {
  const cwd = fileURLToPath(PEERS);
  const [wanted, installed] = [join(cwd, 'package-lock.json'), join(cwd, 'node_modules/installed-lock.json')];
  if (existsSync(installed) && readFileSync(installed).equals(readFileSync(wanted))) return;
  console.error('Installing the peers in bench/peers...');
  const { status } = spawnSync('npm ci --ignore-scripts --no-audit --no-fund', { cwd, shell: true, stdio: 'inherit' });
  if (status !== 0) throw new Error('The peers could not be installed. Run `npm ci` in bench/peers to see why.');
  copyFileSync(wanted, installed);
}

/** Returns a function that times the reads in Cloudflare codemode's durable runtime. */
export async function startCodemode(bench: Bench): Promise<(reads: Reads) => Promise<number>> {
  installPeers();
  const peer: Peer = await (await import(new URL('codemode.js', PEERS).href)).start(bench.directory());
  bench.cleanup.add(() => peer.stop());
  return async (reads) => {
    const { ms, result, error, logged } = await peer.execute(`async () => { ${scriptFor(reads)} }`);
    if (result === sumOf(reads) && logged === reads.count) return ms;
    throw new Error(`codemode logged ${logged} of ${reads.count} calls, and gave ${error ?? result}.`);
  };
}
