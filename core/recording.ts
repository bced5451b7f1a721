import type { Json } from './json.ts';

/** One answer that a script was given. Values are JSON text. */
export interface RecordedCall {
  number: number;
  kind: 'tool' | 'sleep' | 'readResult';
  name: string;
  input: string;
  output: string | null;
  error: string | null;
}

/** All that went into a script and all that came out. */
export interface Recording {
  code: string;
  /** JSON. */
  input: string;
  clock: number;
  journal: AsyncIterable<RecordedCall[]> | Iterable<RecordedCall[]>;
  /** JSON, or null if it failed. */
  result: string | null;
  lines: { tool: string; input: Json }[];
}

/** One run of a procedure, as `procedures export` writes it. */
export interface RecordedCase extends Pick<Recording, 'clock' | 'lines'> {
  runId: string;
  input: Json;
  /** In the order in which their answers came. */
  calls: RecordedCall[];
  /** JSON. */
  result: string;
}
