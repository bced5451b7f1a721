import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { readCommand } from './command.ts';
import { readMail } from './read-mail.ts';

const mail = (body: string, headers = 'Content-Type: text/plain') =>
  Buffer.from(`From: Ann <ann@acme.example>\n${headers}\n\n${body}`.replace(/\n/g, '\r\n'));
const html = (body: string) => mail(body, 'Content-Type: text/html; charset=utf-8');
const multipart = (kind: string, ...parts: string[]) =>
  mail(
    `${parts.map((part) => `--b\nContent-Type: ${part}\n`).join('')}--b--\n`,
    `Content-Type: multipart/${kind}; boundary=b`,
  );
const both = (text: string, markup: string) =>
  multipart('alternative', `text/plain\n\n${text}`, `text/html\n\n${markup}`);

async function outcome(raw: Buffer): Promise<string> {
  const command = readCommand((await readMail(raw)).ownText, { approve: ['ja'] });
  return command.kind === 'command' ? command.verdict : 'unclear';
}

const WROTE = 'On Mon, 3 May 2027 at 09:12, Countersign <no-reply@acme.example> wrote:';
const QUOTE = `${WROTE}\n> Approve 2 lines?\n> If not, reject.`;
const OUTLOOK = `________________________________
From: Countersign <approvals@acme.example>
Sent: Monday, May 3, 2027 9:12 AM
To: Ann
Subject: Approve 2 lines

Approve 2 lines?
Without an answer by Friday, nothing is done.`;
const SIGNATURE = `Kind regards,
Ann Lee
Head of Finance | First National Supplies
No. 1 High Street, Leeds
+44 113 496 0000
ann@acme.example

Please consider the environment before printing this email.

CONFIDENTIALITY NOTICE: This message is intended only for the addressee. If you
have received it in error, do not read it. Notify us at once.`;

describe('own text', () => {
  test.each([
    ['a signature and a footer', mail(`Approved\n\n${SIGNATURE}\n\n${QUOTE}`)],
    ['a footer below the quote', mail(`Approved\n\n${QUOTE}\n\n${SIGNATURE}`)],
    ['a signature without a sign-off', mail(`Approved\n\n${SIGNATURE.replace('Kind regards,\n', '')}`)],
    ['a slogan', mail(`Approved\n-- \nAnn\nHave you seen our new shop?\n\n${QUOTE}`)],
    ['a phone', mail(`Approved\n\nSent from my iPhone\n\n${OUTLOOK}`)],
    ['an answer below the quote', mail(`${QUOTE}\n\nApproved`)],
    ['an attachment', multipart('mixed', 'text/plain\n\nApproved', 'text/plain; name=a.txt\n\nbut no')],
    ['two versions', both(`Approved\n\n${QUOTE}`, `<b>Approved</b><p>${WROTE}</p><blockquote>No?</blockquote>`)],
    ['Yahoo', html('<div>Approved</div><div class="ydp1yahoo_quoted yahoo_quoted">If not, reject.</div>')],
    ['Outlook on the web', html('<p>Approved</p><hr><div id="divRplyFwdMsg">Kimden: C</div><p>If not, reject.</p>')],
  ])('is the command alone with %s', async (_, raw) => {
    expect((await readMail(raw)).ownText).toBe('Approved');
  });

  test('a configured word decides in a mail with two versions and a signature', async () => {
    expect(await outcome(both('Ja\n\nViele Grüße\nAnna', '<p>Ja</p><p>Viele Gr&uuml;&szlig;e<br>Anna</p>'))).toBe(
      'approve',
    );
  });

  test.each([
    ['a condition below the quote', mail(`Approve\n\n${QUOTE}\n\nexcept the Acme one`)],
    ['a condition inside the quote', mail(`Approve\n\n${QUOTE}\n> ${'Acme '.repeat(14)}\nnot this one\n> Beta`)],
    ['a condition below an unmarked quote', mail(`Approve\n\n${OUTLOOK}\n\nBut leave Acme out.`)],
    ['a question below our closing words', mail(`Approve\n\n${OUTLOOK} So do not forward this mail.\nIs it due?`)],
    ['a condition against the quote header', mail(`Approve\nexcept 3\n${QUOTE}`)],
    ['a dated condition against the quote', mail('Approve\n\nOn 1.6.2027 only, not before:\n> Acme')],
    ['an amount against the quote header', mail('Yes\nPay 2000\n03.05.2027, 09:12, <a@x.example>:\n> Acme')],
    ['a postscript', mail(`Approve\n\n${SIGNATURE}\n\nP.S. Ask Bob about\nAcme.\n\n${QUOTE}`)],
    ['a condition below the name', mail('Approve\n\nThanks,\nAnn\n\nOnly if Bob agrees')],
    ['a condition below the delimiter', mail('Approve\n-- \nAnn\n\nif Bob agrees')],
    ['a condition below the phone', mail('Approve\nSent from my iPhone\nwait')],
    ['a foreign condition below the name', mail('Ja\n\nGruß\nAnna\n\nvorbehaltlich der Prüfung')],
    ['a yes to one quoted line', mail(`${WROTE}\n> 1. Acme\n\nyes\n\n> 2. Beta`)],
    ['the wrapped end of a quoted line', mail(`> ${'word '.repeat(12)}reply with\napprove`)],
    ['a command in the signature', mail('-- \napprove')],
    ['a forwarded command', mail('---------- Forwarded message ---------\napprove')],
    [
      'an attached message',
      multipart('mixed', 'message/rfc822\nContent-Disposition: inline\n\nFrom: a@b.c\n\napprove'),
    ],
    [
      'a condition after a picture',
      multipart('mixed', 'text/plain\n\nApprove', 'image/png\n\nx', 'text/plain\n\nif due'),
    ],
    ['versions that disagree', both('Approve', '<p>Reject</p>')],
    ['versions that strike other lines', both('Approve except 3', '<p>Approve except 4</p>')],
    ['versions that disagree in another language', both('Ja', '<p>Nein</p>')],
    ['a condition in one version', both('Approve', '<p>Approve</p><p>if due</p>')],
    ['a command struck in one version', both('Approve', '<s>Approve</s>')],
    ['a struck command', html('<span style="text-decoration: line-through">Approve</span>')],
    ['a hidden command', html('<div style="DISPLAY: none"><b>Approve</b></div>')],
    ['a command hidden by a class', html('<style>p.x { font-size: 0 }</style><p class="x">Approve</p>')],
    ['a white command', html('<font color="#FFFFFF">Approve</font>')],
    ['a white condition', html('<p>Approve</p><p style="color:white;background:black">if due</p>')],
    ['a title', html('<title>Approve</title><!-- approve -->')],
    ['an indented condition', html('Approve<blockquote style="margin:0 0 0 40px;border:none">if due</blockquote>')],
    ["a condition in Gmail's quote", html('Yes<div class="gmail_quote"><blockquote>1</blockquote>not this</div>')],
    ['a condition after a long text', mail(`Approve\n${'Good work.\n'.repeat(9000)}if due`)],
  ])('does not decide with %s', async (_, raw) => {
    expect(await outcome(raw)).toBe('unclear');
  });
});

describe('headers', () => {
  test('are read', async () => {
    const headers = `To: Approvals <Approvals+ABC@acme.example>\nCc: b@x.example,\n c@x.example\nDelivered-To: d@x.example
Message-ID: <m@x>\nIn-Reply-To: <3@x>\nReferences: <1@x>\n <2@x> <3@x>\nSubject: =?utf-8?Q?Re:_B=C3=BCro=0D=0Ax?=`;
    expect(await readMail(mail('yes', headers))).toEqual({
      kind: 'personal',
      from: 'ann@acme.example',
      recipients: ['approvals+abc@acme.example', 'b@x.example', 'c@x.example', 'd@x.example'],
      to: ['approvals+abc@acme.example'],
      cc: ['b@x.example', 'c@x.example'],
      messageId: '<m@x>',
      references: ['<3@x>', '<2@x>', '<1@x>'],
      subject: 'Re: Büro x',
      ownText: 'yes',
      bounce: undefined,
    });
  });

  test.each([
    ['"Lee, Ann" <Ann@Acme.example>', 'ann@acme.example'],
    ['"ann@acme.example" <eve@x.example>', 'eve@x.example'],
    ['ann@acme.example, eve@x.example', undefined],
    ['ann@acme.example eve@x.example', undefined],
    ['<ann@acme.example> <eve@x.example>', undefined],
    ['ann@acme.example\r\nFrom: eve@x.example', undefined],
  ])('From %j is %s', async (from, expected) => {
    expect((await readMail(Buffer.from(`From: ${from}\r\n\r\nyes`))).from).toBe(expected);
  });

  test.each([
    ['Auto-Submitted: auto-replied', 'automatic'],
    ['Precedence: bulk', 'automatic'],
    ['X-Autoreply: yes', 'automatic'],
    ['Return-Path: <>', 'automatic'],
    ['Subject: Out of Office: Approve 2 lines', 'automatic'],
    ['Subject: Automatische Antwort: Approve 2 lines', 'automatic'],
    ['Auto-Submitted: no', 'personal'],
    ['Subject: Re: Approve the refund for undeliverable goods while Bob is out of office', 'personal'],
  ])('%s is %s', async (header, kind) => {
    expect((await readMail(mail('approve', header))).kind).toBe(kind);
  });

  test.each([
    ['failed', true],
    ['delayed', false],
    ['delivered', false],
  ])('a report that says %s names the returned message', async (action, final) => {
    const raw = multipart(
      'report',
      `message/delivery-status\n\nAction: ${action}\nDiagnostic-Code: smtp; 550 No such\n user`,
      'text/rfc822-headers\n\nMessage-ID:\n <t.1@x>\nReply-To: Approvals <approvals+t@x>',
    );
    expect(await readMail(raw)).toMatchObject({
      kind: 'bounce',
      references: ['<t.1@x>', '<approvals+t@x>'],
      bounce: { diagnostic: 'smtp; 550 No such user', final },
    });
  });
});

describe('bad input', () => {
  test('garbage decides nothing', async () => {
    const starts = fc.constantFrom(
      '',
      'From: ',
      'Subject: =?x?B?',
      'Content-Type: text/html; charset=x\nContent-Transfer-Encoding: base64\n\n',
      'Content-Type: multipart/report; boundary=b\n\n--b\n',
    );
    await fc.assert(
      fc.asyncProperty(starts, fc.uint8Array({ maxLength: 200 }), async (start, bytes) => {
        expect(await outcome(Buffer.concat([Buffer.from(start), bytes]))).toBe('unclear');
      }),
      { seed: 31, numRuns: 150 },
    );
  });

  const TEN_MB = 10_000_000;
  const fill = (unit: string, size = TEN_MB) => unit.repeat(size / Buffer.byteLength(unit));
  test.each<[string, () => Buffer]>([
    ['one word', () => mail(fill('a'))],
    ['spaces', () => mail(`${fill(' ')}x`)],
    ['accents', () => mail(fill('\u0301\u0323'))],
    ['quote headers', () => mail(fill(`On 1 ${'a '.repeat(60)}\n`))],
    ['nested tags', () => html(fill('<div>'))],
    ['entities', () => html(fill('&amp;'))],
    ['quoted-printable spaces', () => mail(`${fill(' ')}x`, 'Content-Transfer-Encoding: quoted-printable')],
    ['base64 padding', () => mail(fill('YQ=='), 'Content-Transfer-Encoding: base64')],
    ['a header', () => mail('', `To: ${fill('a@b,')}`)],
    ['a bounce', () => mail(fill('Reply-To: aaaaaaaaaaaaaaaa\n'), 'Subject: Undeliverable')],
    ['the longest text that is read', () => mail(`yes, ${fill('message a.', 49_000)}`)],
  ])('a huge message of %s is read, and approves nothing', async (_, make) => {
    expect(await outcome(make())).not.toMatch(/^approve/);
  });
});
