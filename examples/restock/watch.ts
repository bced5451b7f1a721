import type { Run } from 'countersign';
import type { TestStack } from 'countersign/testing';

export type Decision = 'approve' | 'reject';

/** Does what the approver's browser does. */
async function answer(link: string, decision: Decision): Promise<void> {
  const page = await fetch(link);
  const sent = page.ok ? await fetch(link, { method: 'POST', body: new URLSearchParams({ decision }) }) : page;
  if (!sent.ok) throw new Error(`The approval link answered with status ${sent.status}.`);
}

/** Prints a run's story and its mail until it ends. With a decision, it plays the approver. */
export async function watch(
  stack: TestStack,
  id: string,
  decision: Decision | undefined,
  signal: AbortSignal,
): Promise<Run> {
  for await (const event of stack.client.runs.events(id, { follow: true, signal })) {
    console.log(`${event.at.slice(11, 19)}  ${event.text}`);
    if (!event.text.startsWith('Mailed')) continue;
    const {
      to,
      subject,
      link = '',
    } = await stack.nextMail((mail) => mail.link !== undefined && mail.text.includes(id));
    console.log(`\nMail for ${to}: ${subject}\nOpen this link to decide:\n\n  ${link}\n`);
    if (decision !== undefined) await answer(link, decision);
  }
  return stack.client.runs.get(id);
}
