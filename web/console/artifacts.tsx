import { type Context, Hono } from 'hono';
import type { FC } from 'hono/jsx';
import type { Artifact } from '../../core/files.ts';
import { visible } from '../../core/text.ts';
import type { Env } from '../site.ts';
import { allow } from './access.ts';
import { size } from './figures.ts';
import { Link, path, Table } from './parts.tsx';

export const Artifacts: FC<{ runId: string; artifacts: Artifact[] }> = ({ runId, artifacts }) =>
  artifacts.length === 0 ? null : (
    <section id="artifacts">
      <h2>Artifacts</h2>
      <Table
        columns={['File', 'Size#', 'Saved by']}
        rows={artifacts.map(({ name, size: bytes, step }) => [
          <Link to={`${path`/runs/${runId}/artifact`}?${new URLSearchParams({ name })}`}>{visible(name)}</Link>,
          size(bytes),
          step,
        ])}
      />
    </section>
  );

/** Whatever its name says, it is a download of bytes: a page or an image that a script wrote never renders here. */
async function download(c: Context<Env>): Promise<Response> {
  const name = c.req.query('name') ?? '';
  const bytes = await c.var.site.client.artifacts.read(c.req.param('id') ?? '', name);
  const encoded = encodeURIComponent(name.split('/').at(-1) ?? '').replace(
    /['()*]/g,
    (char) => `%${char.charCodeAt(0).toString(16)}`,
  );
  const headers = {
    'Content-Type': 'application/octet-stream',
    'Content-Disposition': `attachment; filename*=UTF-8''${encoded}`,
  };
  return c.body(bytes as Uint8Array<ArrayBuffer>, 200, headers);
}

export const artifactRoutes = new Hono<Env>().get('/runs/:id/artifact', allow('reader'), download);
