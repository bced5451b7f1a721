import { z } from 'zod';
import { type Duration, duration } from './duration.ts';

/** Who must sign a line before it runs. */
export interface ApprovalPolicy {
  /** Mail addresses, in any letter case. */
  approvers: readonly string[];
  /** How many different approvers must approve. One rejection is always enough to reject. Default 1. */
  quorum?: number;
  /** How long the approvers have. Silence never approves. Default `'7d'`. */
  expiresAfter?: Duration;
  /** How long an approved line may wait to run before its signatures lapse. Default `'3d'`. */
  validFor?: Duration;
}

/** A policy with its defaults filled in, as it is stored with a line. */
export interface Policy {
  approvers: string[];
  quorum: number;
  expiresAfter: number;
  validFor: number;
}

/** One bare address: nothing that a mail library could read as a name, a group or a second recipient. */
export const address: z.ZodType<string> = z
  .string()
  .trim()
  .toLowerCase()
  .max(254)
  .regex(/^[^\s\p{C}@<>()[\],;:"\\]+@[^\s\p{C}@<>()[\],;:"\\]+$/u, 'must be one mail address, such as ap@example.com');

const NO_APPROVERS = "names nobody. Give at least one mail address, as in approvers: ['ap@example.com']";

export const policySchema: z.ZodType<Policy> = z
  .strictObject({
    approvers: z
      .array(address, NO_APPROVERS)
      .min(1, NO_APPROVERS)
      .transform((approvers) => [...new Set(approvers)]),
    quorum: z.int().min(1).default(1),
    expiresAfter: duration('7d', '365d'),
    validFor: duration('3d', '365d'),
  })
  .superRefine(({ approvers, quorum }, context) => {
    if (approvers.length === 0 || quorum <= approvers.length) return;
    context.addIssue({
      code: 'custom',
      path: ['quorum'],
      message: `${quorum} is more than the number of different approvers (${approvers.length}). Add approvers or lower the quorum`,
    });
  });
