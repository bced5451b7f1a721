import { z } from 'zod';
import type { CheckedConfig } from '../core/config.ts';
import { openStore } from '../store/open.ts';
import type { Db } from '../store/tables.ts';
import type { TemporalSettings } from './settings.ts';
import { Temporal } from './temporal.ts';

/** What every operation works on. */
export interface Backend {
  db: Db;
  taskQueue: string;
  temporal: Temporal;
  /** Loads the config on first use: reading a run should not import the user's tools. */
  config(): Promise<CheckedConfig>;
  close(): Promise<void>;
}

export async function openBackend(
  databaseUrl: string,
  settings: TemporalSettings,
  loadConfig: () => CheckedConfig | Promise<CheckedConfig>,
): Promise<Backend> {
  const { db, taskQueue, close } = await openStore(databaseUrl);
  const temporal = new Temporal(settings, taskQueue);
  let config: CheckedConfig | undefined;
  return {
    db,
    taskQueue,
    temporal,
    config: async () => {
      config ??= await loadConfig();
      return config;
    },
    close: async () => {
      await temporal.close();
      await close();
    },
  };
}

export interface PageOptions {
  /** Default 50, at most 1,000. */
  limit?: number;
  /** The `next` of the page before. */
  after?: string;
}

export const paging = { limit: z.int().min(1).max(1000).default(50), after: z.string().optional() };
