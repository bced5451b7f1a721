import { Writable } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readFrames, Stopped, writeFrame } from './frames.ts';

async function encode(frames) {
  const chunks = [];
  const sink = new Writable({ write: (chunk, _, done) => done(void chunks.push(chunk)) });
  for (const { body, ...header } of frames) await writeFrame(sink, header, body);
  return Buffer.concat(chunks);
}

async function decode(chunks) {
  const frames = [];
  for await (const frame of readFrames(chunks, 100)) frames.push(frame);
  return frames;
}

test('frames come through however the stream is cut', async () => {
  const bodies = fc.array(fc.uint8Array({ maxLength: 100 }));
  const property = fc.asyncProperty(bodies, fc.integer({ min: 1, max: 90 }), async (list, size) => {
    const frames = list.map((body, id) => ({ kind: 'request', id, body: Buffer.from(body) }));
    const bytes = await encode(frames);
    const chunks = [];
    for (let at = 0; at < bytes.length; at += size) chunks.push(bytes.subarray(at, at + size));
    expect(await decode(chunks)).toEqual(frames);
  });
  await fc.assert(property, { seed: 1, numRuns: 50 });
});

test('a frame that is too large is refused by its first bytes, and so is one of an unknown kind', async () => {
  const large = await encode([{ kind: 'stdout', body: Buffer.alloc(101) }]);
  await expect(decode([large.subarray(0, 8)])).rejects.toThrow(Stopped);
  await expect(decode([await encode([{ kind: 'approve' }])])).rejects.toThrow(Stopped);
});
