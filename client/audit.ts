import { z } from 'zod';
import { describeEntry, type Verification, verifyAudit } from '../approvals/audit.ts';
import { periodEnd, periodStart } from '../core/period.ts';
import type { AuditEntry } from '../core/records.ts';
import { parseArguments } from '../core/schema.ts';
import { auditRows } from '../store/audit.ts';
import { getRun } from '../store/runs.ts';
import type { Backend } from './backend.ts';

export interface AuditOperations {
  /** Oldest first. `from` and `to` are dates, which count whole and in UTC, or times with an offset. */
  export(options?: { runId?: string; from?: string; to?: string }): AsyncIterable<AuditEntry>;
  /** `expect` is the `seal` of an earlier check, which must still be in the trail. */
  verify(options?: { expect?: string }): Promise<Verification>;
}

const exportOptions = z
  .strictObject({ runId: z.string().optional(), from: periodStart.optional(), to: periodEnd.optional() })
  .refine(({ from, to }) => from === undefined || to === undefined || from < to, 'to is before from');

export function auditOperations(backend: Backend): AuditOperations {
  const { db } = backend;
  return {
    async *export(options = {}) {
      const { runId, from, to } = parseArguments(exportOptions, options);
      if (runId !== undefined) await getRun(db, runId);
      for await (const row of auditRows(db, { runId, from, before: to })) yield describeEntry(row);
    },
    verify: async (options = {}) => verifyAudit({ db, keys: backend.keys() }, options.expect),
  };
}
