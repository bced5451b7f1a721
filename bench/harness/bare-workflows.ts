import { condition, defineSignal, proxyActivities, setHandler } from '@temporalio/workflow';

// The least that a user of Temporal alone would write: no store, no ledger, no checks.

export interface BareActivities {
  act(id: number): Promise<unknown>;
}

const { act } = proxyActivities<BareActivities>({ startToCloseTimeout: '1 minute' });

/** One activity for each call. Returns how many were made. */
export async function activities(count: number, inFlight: number): Promise<number> {
  let next = 0;
  const work = async (): Promise<void> => {
    while (next < count) await act(next++);
  };
  await Promise.all(Array.from({ length: inFlight }, work));
  return next;
}

/** The same, once the signal `go` has come. */
export async function signalThenActivities(count: number, inFlight: number): Promise<number> {
  let signalled = false;
  setHandler(defineSignal('go'), () => {
    signalled = true;
  });
  await condition(() => signalled);
  return activities(count, inFlight);
}
