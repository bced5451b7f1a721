import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { Miniflare } from 'miniflare';

/** Cloudflare's own runtime, workerd, with its Durable Objects' SQLite files in `directory`. */
export async function start(directory) {
  const { outputFiles } = await build({
    entryPoints: [fileURLToPath(new URL('codemode-worker.js', import.meta.url))],
    bundle: true,
    format: 'esm',
    external: ['cloudflare:*', 'node:*'],
    write: false,
  });
  const miniflare = new Miniflare({
    modules: [{ type: 'ESModule', path: 'worker.js', contents: outputFiles[0].text }],
    compatibilityDate: '2026-04-26',
    compatibilityFlags: ['nodejs_compat'],
    durableObjects: { AGENT: { className: 'Agent', useSQLite: true } },
    durableObjectsPersist: directory,
    workerLoaders: { LOADER: {} },
    // Otherwise it asks cloudflare.com for sample request data.
    cf: false,
  });
  await miniflare.ready;
  return {
    async execute(body) {
      const response = await miniflare.dispatchFetch('http://localhost/', { method: 'POST', body });
      if (!response.ok) throw new Error(`codemode failed: ${await response.text()}`);
      return response.json();
    },
    stop: () => miniflare.dispose(),
  };
}
