import { expect, test } from 'vitest';
import { readCommand } from './command.ts';
import { readMail } from './read-mail.ts';

const MARKED =
  '\n\nOn Fri, Dec 25, 2026 at 9:00 AM Countersign <a@x.example> wrote:\n> Your decision is needed\n> 1. Acme 100\n';
const unmarked = (rows = '1. Acme 100') =>
  `\n\nFrom: Countersign <a@x.example>\nSent: Friday\nTo: Jane\nSubject: Approval\n\n[EXTERNAL] Do not click links unless you know the sender.\n\n${rows}\n\nThe link answers as j@x.example, so do not forward this mail.\n`;

async function outcome(body: string, type = 'text/plain'): Promise<string> {
  const { ownText } = await readMail(Buffer.from(`From: j@x.example\nContent-Type: ${type}; charset=utf-8\n\n${body}`));
  const command = readCommand(ownText);
  return command.kind === 'command' ? command.verdict : 'unclear';
}

test.each([
  'Approved. Acme stays unpaid.',
  'Approved, bar Acme.',
  'Approve, save Acme',
  'Approved - ex Acme',
  'Approved - excl. Acme',
  'Approved, w/o Acme',
  'Approved (Globex and Initech).',
  'Approved, for $500.',
  'Approved: 4,000 EUR',
  'Approved.\nPay Acme 500.',
  'Approve\nPark Acme.',
  'Approved. Pull the Acme invoice.',
  'Approved. Push Acme to January.',
  'Approved, effective 1 January.',
  'Approved, to be paid on 15 Jan.',
  'Approved, subj. to PO match',
  'Approved, s/t CFO sign-off',
  'Approved, on the basis that the goods arrived.',
  'Approved, on the understanding that Bob signs too.',
  'Approved, presuming the PO matches.',
  'Yes, I got it. Looking now.',
  'Yes, received.',
  'Yes - will do this afternoon',
  'Yes, I am back Monday.',
  'Yes, I saw this. Forwarding to Bob for approval.',
  'Yes, Acme is on the sanctions list.',
  'Approve\n\nThanks,\nJane\n\nAcme stays out',
  'Approve\n\nThanks\nJane\nExcl Acme',
  'Approve\n\nSent from my iPhone\nAcme excepted',
  'Approve\n--\nJane\nAcme is a duplicate',
  'Approve\n--\nJane Doe\nCFO\n\nLeave out Acme please',
  'Approve\n\nThis email is confidential so keep Acme out of this run.',
  'Approved.\nThe vendor is not registered in our system so skip Acme.',
  'Approved.\nOnly the vendors registered in the UK.',
  'Approved.\nWe received this in error from Acme, do not send them anything.',
  'Approve except 3\nAcme too',
  'Approve except 3. Ditto Acme.',
  'Approve except 3\nand seven',
  'Approved.\nUse IBAN DE89370400440532013000 for Acme.',
  'Approved\n\nJane Doe\nExcept Acme\n+1 555 123 4567',
  'Approved.\nNeed Bob to OK',
  'Approved by Bob? not me',
  'Approved:\nAcme\nGlobex',
  'Approved: Acme\nQuery: Globex',
  'Yes\nYes\nN',
  'I approve',
  'OK',
  'Looks good',
  'Approved, as marked',
  'Approved w/ comments',
  'Yes\nReceived',
  'Approved\n\nMax 500',
  'Approved\n\nHolding Acme',
  'Approved\n\nPay Acme',
  'Approved\n\nRegards\nJane\nFirst Invoice',
  'Approved\n\nRegards\nJane\nchange the account',
  'Approved.\n\nInvoices without a PO number will not be paid.',
  'Approved.\n\nThe vendor is not registered in our system.',
  'Approved. Account 12345678',
])('%j decides nothing', async (text) => {
  expect(await outcome(text + MARKED)).toBe('unclear');
});

test.each([
  'Approved',
  'Approved.\n\nJane',
  'Approved, thanks!',
  'Approve\n\nSent from my iPhone',
  'Approved\n\nGet Outlook for iOS<https://aka.ms/o0ukef>',
  'Hi team,\n\nApproved.\n\nKind regards,\nJane Doe\nHead of Finance\nT: +44 20 7946 0000',
  'Approved thanks Bob',
  'Approved - JD',
  'Approved to pay',
  'Approved for payment.',
  'Yes please go ahead',
  'Yes, please proceed.',
  'Approve all',
  'Approved as requested',
  'Approved\n\nJane Doe\nVP Finance, First Republic\nM 555-123-4567',
  'Approved\n\nJane Doe | Controller\nAcme Holding Ltd\n+1 555 123 4567',
  'Approved\n\nBest,\nMax\n\nMax Weber\nCFO',
  'Approved\n\nMax',
  'Approved\n\nThanks,\nJane Doe\nFinance Director\n100 First Street, Suite 200\nBoston, MA 02110',
  'Approved\n\nRegards\nJane Doe\nController\nExt 204',
  'Approved\n\nRegards,\nJane Doe (she/her)\nChange Manager\nMob: 07700 900123',
  'Approved\n\nRegards,\nJane\n\nUpcoming leave: 3-10 Jan',
  'Approved\n\nRegards,\nJane\nPlease note I do not work on Fridays.',
  'Approved\n\nThanks\nJane\nHow did we do? Leave us a review',
  'Approved\n\nJane Doe\nCFO\n\nCONFIDENTIALITY NOTICE: This e-mail message, including any attachments, is for the sole use of the intended recipient(s) and may contain confidential and privileged information. Any unauthorized review, use, disclosure or distribution is prohibited. If you are not the intended recipient, please contact the sender by reply e-mail and destroy all copies of the original message.',
  'Approved\n\nRegards\nJane\n\nAcme Ltd is registered in England and Wales No. 01234567. Registered office: 1 High St, London.\nPlease send all invoices to ap@acme.example. Invoices without a PO number will not be paid.',
  'Approved\n\nRegards\nJane\n\nWARNING: We will never change our bank details by email. Always call to verify before you pay.',
  'Approved\n\nRegards\nJane\n\nIRS Circular 230 Disclosure: any tax advice contained in this communication is not intended or written to be used, and cannot be used, for the purpose of avoiding penalties.',
  'Approved. Sorry for the delay.',
  'Approved, have a good weekend',
  'Approve\n\nSent from my iPhone, please excuse any typos',
  'Approved\n\nSent from my iPhone - please excuse typos and errors',
  'Approve except 3 and 7, thanks',
  'Approve all except 3',
  'Approved except line 3\n\nJane Doe\nCFO\nTel +1 555 123 4567',
  'Approve except 3, 7\n\nThanks\nJane\nFloor 2',
  'Approved\n\nJane Doe\nCFO\nAcme Inc.\n\nInternal use only',
  'Approved\n\nSensitivity: Internal',
  'Approved\n\nMit freundlichen Grüßen\nJan Müller\nGeschäftsführer: A. B.\nHRB 12345',
  'Approved. Checked against the PO.',
  'approve\nLooks good, thanks for the quick turnaround',
  'Approved - checked against PO 4411',
  'Yes, looks good. Please pay.\n\nJane',
])('%j approves', async (text) => {
  expect(await outcome(text + MARKED)).toBe('approve');
  expect(await outcome(text + unmarked())).toBe('approve');
});

test.each([
  ['1. Acme 100 - NO, do not pay this one', 'unclear'],
  ['1. Acme 100\n[JD] this is a duplicate, remove', 'unclear'],
  ['1. Acme 100\nNo, wrong amount\n2. Globex 5', 'unclear'],
  ['1. refund, Refund of a duplicate charge, $100.00 (rejected; changed)\n   note: do not ship', 'approve'],
  ['1. Acme - No. 1042  $100.00\n2. Remove user Bob\n\n| [Bob] did not answer', 'approve'],
])('an unmarked quote with the rows %j gives %s', async (rows, expected) => {
  expect(await outcome(`Approved\n-- \nJane${unmarked(rows)}`)).toBe(expected);
});

test.each([
  [
    '<p>Approved</p><p>Regards</p><p style="color:#fff">Max Weber</p><p>T: <a style="color:white">020 7946 0000</a></p>',
    'approve',
  ],
  ['<p>Approve except 3<span style="color:white">, 7</span></p>', 'unclear'],
])('white text in %j gives %s', async (html, expected) => {
  expect(await outcome(html, 'text/html')).toBe(expected);
});

test.each([
  ['Approved. Acme can sit this round out.', 'unclear'],
  ['Approved, globex is for another day', 'unclear'],
  ['Approved (inv-1042)', 'unclear'],
  ['Approved. Checked the invoice against the order.', 'command'],
  ['Approved, thanks Jane', 'command'],
  ['Approved\n\nJane Doe\nAcme Ltd', 'command'],
  ['Rejected, Acme was paid', 'command'],
])('given the texts of the lines, %j is %s', (text, kind) => {
  const many = Array.from({ length: 10_000 }, (_, index) => `Order PO-${50_000 + index}`);
  expect(readCommand(text, {}, ['The Invoice INV-1042 from Acme', 'Globex', 'Jane Doe', ...many]).kind).toBe(kind);
});

test('the answer quotes the line that raised the doubt', () => {
  expect(readCommand('Approved\nGood work.\nHold Acme')).toMatchObject({ why: expect.stringMatching(/"Hold Acme"$/) });
  expect(readCommand(`Approved\nif ${'so '.repeat(90)}`)).toMatchObject({ why: expect.stringMatching(/"if .{76}…"$/) });
});
