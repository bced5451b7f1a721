import type { CheckedConfig } from '../core/config.ts';
import type { Policy } from '../core/policy.ts';
import { type Circumstances, canBeMet, isApproved, type Progress, signersOf } from '../core/seats.ts';
import type { LineRow, RunRow, SignatureRow } from '../store/tables.ts';
import { policyOf, progressOn } from './signatures.ts';

export interface Standing {
  kind: 'approved' | 'unreachable' | 'waiting';
  policy: Policy;
  progress: Progress;
  /** Who may sign now, with the seat that they would fill. */
  signers: ReadonlyMap<string, string>;
}

export function circumstancesOf({ delegations }: CheckedConfig, run: RunRow): Circumstances {
  return { now: Date.now(), requester: run.requested_by, delegations };
}

/** Works out where lines stand. Most lines of a batch share policy and signers, and so share the work. */
export function standings(
  signatures: Map<string, SignatureRow[]>,
  circumstances: Circumstances,
): (line: LineRow) => Standing {
  const known = new Map<string, Pick<Standing, 'kind' | 'signers'>>();
  return (line) => {
    const policy = policyOf(line);
    const progress = progressOn(line, policy, signatures.get(line.id));
    const key = `${line.policy}${JSON.stringify(progress)}`;
    const shared = known.get(key) ?? {
      kind: isApproved(policy, progress) ? 'approved' : canBeMet(policy, progress) ? 'waiting' : 'unreachable',
      signers: signersOf(policy, progress, circumstances),
    };
    known.set(key, shared);
    return { ...shared, policy, progress };
  };
}
