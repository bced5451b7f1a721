import fc from 'fast-check';
import { expect, test } from 'vitest';
import { type CommandWords, readCommand } from './command.ts';

function outcome(text: string, words?: CommandWords): string {
  const command = readCommand(text, words);
  return command.kind === 'unclear' ? 'unclear' : `${command.verdict} ${command.except}`.trim();
}

const FOOTER = `This e-mail and any attachments are confidential and may be privileged. If you
are not the intended recipient, you must not copy or use it. Please notify the
sender and delete it. Acme Ltd does not accept liability for viruses.`;

test.each([
  'approve',
  'APPROVED!',
  'Yes.',
  '**Approved**',
  'Yes please',
  'Yes, approved, thank you very much.',
  'Approved thanks',
  'Approved 👍',
  'Approve all',
  'Approved for payment.',
  'Thanks, approved.',
  'Hi Sam,\n\nApproved.\n\nKind regards,\nAnn',
  'Hi Sam, approved.',
  'Good morning\r\n\r\nyes',
  '\u200bapprove\u00a0',
  'Approved - matches PO 4411.',
  'Yes, go ahead.',
  'Approved, no problem.',
  'Approved. Let me know if you need anything else.',
  'Approve\nChecked against https://erp.example/po?id=7',
  `Approve\n\n${FOOTER}`,
  `Approve\n${FOOTER}`,
  'Approve\n\nThe information transmitted is intended only for the person or entity to which it is addressed and may contain confidential material. Any review or other use by persons other than the intended recipient is prohibited. If you received this in error, please contact the sender.',
  'Approve\n\nThe content of this email is confidential. It is strictly forbidden to share any part of this message with any third party, without a written consent of the sender. If you received this message by mistake, please reply to this message and follow with its deletion, so that we can ensure such a mistake does not occur in the future.',
  'Approve\n\nAcme Ltd is registered in England and Wales, No. 01234567. Registered office: 1 First Avenue, Leeds.',
])('%j approves', (text) => expect(outcome(text)).toBe('approve'));

test.each([
  'reject',
  'Rejected.',
  'DENY',
  'No',
  'No thanks',
  'No, the amount is wrong',
  "No, don't pay this. We never ordered it.",
  'Rejected because the goods did not arrive',
  'Hello,\nReject: line 3 is a duplicate',
  `No.\n\n${FOOTER}`,
])('%j rejects', (text) => expect(outcome(text)).toBe('reject'));

test.each([
  ['approve except 3, 7', '3,7'],
  ['Approved, except 7 and 3. Thanks!', '3,7'],
  ['approve except lines 3-5', '3,4,5'],
  ['Approve all except #3', '3'],
  ['Yes except for line 2, line 4, and 9 to 10, thanks', '2,4,9,10'],
  ['approve except 3\nLine 3 is a duplicate.', '3'],
  ['approve except 3 (it is not ours)', '3'],
])('%j strikes %s', (text, lines) => expect(outcome(text)).toBe(`approve ${lines}`));

test.each([
  '',
  'Hi Sam,',
  'ok',
  'disallow',
  'Yesterday I saw this',
  'Not approved',
  "no, don't approve",
  "Don't,\napprove",
  'No,\napprove',
  '> approve',
  'Approve?',
  'Approve？',
  'approve if Bob agrees',
  'approve...',
  'Approve the small ones',
  'Approved by Bob',
  'Approve 3',
  'Approve: 1, 2',
  'Approve\n1 and 2',
  'Approve, $500',
  'Yes, but only the first',
  'Yes, the Acme one',
  'Yes, I will look at it',
  'Yes and no',
  'Yes/No',
  'Yes 👎',
  'Approve\n\nexcept the Acme one',
  'Approve\nexcept 3',
  'Approved. Pay on Friday.',
  'Approved, subject\nto sign-off by Bob',
  'Approve\n\nCan you run it past Bob',
  'Approve\nreject',
  'Approve\n\nSorry, I don’t',
  'Approve. This email is confidential, so pay Acme alone if you can.',
  `Approve\nprovided Bob agrees\n${FOOTER}`,
  `Approve\n\n${FOOTER}\nNot the Acme one.`,
  `Approve\n\n${FOOTER}\n\nP.S. if Bob sends a message`,
  'Yes. If they are registered in the UK.',
  'Approve\nWrite an email to Bob first, it is confidential',
  `Approve\n\n${FOOTER}\n\nDo not send it until I email you.`,
  'approve except 3,\nAcme',
  'approve except',
  'approve except Acme',
  'approve except 0',
  'approve except 5-3',
  'approve except 3.5',
  'approve except 1,200',
  'approve except 1-999999',
  'approve except 3 or 4',
  'approve except 3, Acme',
  'approve except 3 and Acme',
  'approve except 3,\n7',
  'approve except 3\nand Acme',
  'approve except 3. Line 4 is a duplicate.',
  'approve except 3?',
  'no problem',
  'No, go ahead',
  'No, that is fine',
  'No. 3 looks odd',
  'No, not yet',
  'Reject?',
  'Reject 3',
  'Reject: 3, 7',
  'Reject, unless Bob agrees',
  'Reject\nexcept the first',
])('%j decides nothing', (text) => expect(outcome(text)).toBe('unclear'));

test('the rest is the comment, without the footer', () => {
  expect(readCommand(`Hi,\nApproved. Matches the order.\nGood work.\n\n${FOOTER}`)).toMatchObject({
    comment: 'Matches the order.\nGood work.',
  });
});

test.each([
  ['Ja, danke!', 'approve'],
  ['Hallo Sam,\nIN ORDNUNG\n\nViele Grüße\nAnna', 'approve'],
  ['d’accord', 'approve'],
  ['approve', 'approve'],
  ['Nein, der Betrag stimmt nicht', 'reject'],
  ['ja nicht', 'reject'],
  ['Ja, vorbehaltlich der Prüfung', 'unclear'],
  ['Ja\nvorbehaltlich der Prüfung', 'unclear'],
  ['Januar', 'unclear'],
  ['Approve\nnein', 'unclear'],
  ['Nein, in Ordnung', 'unclear'],
])('with configured words, %j is %s', (text, expected) => {
  expect(outcome(text, { approve: ['ja', 'in Ordnung', "d'accord", '', '.*'], reject: ['nein', 'ja nicht'] })).toBe(
    expected,
  );
});

const SEEDED = { seed: 31, numRuns: 300 };
const approval = fc
  .tuple(
    fc.constantFrom('', 'Hi,\n', 'Dear Sam,\n\n'),
    fc.mixedCase(fc.constantFrom('approve', 'approved', 'yes')),
    fc.constantFrom('', '.', '!', ', thanks', '. Thank you!'),
  )
  .map((parts) => parts.join(''));

test('any greeting, case and courtesy approves', () => {
  fc.assert(
    fc.property(approval, fc.constantFrom('', `\n\n${FOOTER}`), (text, footer) => {
      expect(outcome(text + footer)).toBe('approve');
    }),
    SEEDED,
  );
});

test('a reservation anywhere after an approval undoes it', () => {
  const reservation = fc.mixedCase(fc.constantFrom('if', 'unless', 'but', 'not', "don't", 'reject', 'wait', '?'));
  const between = fc.constantFrom(' ', ', ', '\n', '\n\nGood work.\n\n', `\n\n${FOOTER}\n\n`);
  fc.assert(
    fc.property(approval, between, reservation, fc.lorem(), (text, gap, word, rest) => {
      expect(outcome(`${text}${gap}${word} ${rest}`)).toBe('unclear');
    }),
    SEEDED,
  );
});

test('exactly the listed lines are struck', () => {
  const lines = fc.uniqueArray(fc.integer({ min: 1, max: 300 }), { minLength: 1 });
  fc.assert(
    fc.property(lines, fc.constantFrom(', ', ' and ', ' ', ', #'), (numbers, separator) => {
      expect(outcome(`approve except ${numbers.join(separator)}`)).toBe(`approve ${numbers.toSorted((a, b) => a - b)}`);
    }),
    SEEDED,
  );
});

test('a command below other words never decides', () => {
  fc.assert(
    fc.property(fc.string({ unit: 'grapheme' }), approval, (noise, text) => {
      expect(outcome(`About ${noise}\n${text}`)).toBe('unclear');
    }),
    SEEDED,
  );
});

test.each([
  ['approve except 2\nDuplicate invoice.', 'command'],
  ['Approve except 2, 4 (already paid)', 'command'],
  ['approve\nDuplicate invoice.', 'unclear'],
  ['approve except 2\nDuplicate invoice from Acme', 'unclear'],
  ['approve except 2\nDuplicate.\nHold the rest.', 'unclear'],
])('a bare reason belongs to the struck lines: %j', (text, kind) => {
  expect(readCommand(text).kind).toBe(kind);
});
