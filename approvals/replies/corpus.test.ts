import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { simpleParser } from 'mailparser';
import { expect, test } from 'vitest';
import { sharedData } from '../../test/support/needs.ts';
import { readCommand } from './command.ts';
import { readMail } from './read-mail.ts';

interface Body {
  type: string;
  /** The body with this in place of the sender's own text. */
  withOwn(text: string): string;
  /** The body with no own text and this at the start of the quote. Undefined if it has no quote. */
  withQuoted: ((text: string) => string) | undefined;
}

function mailOf(parts: [type: string, body: string][]): Buffer {
  const body = parts.map(([type, text]) => `--=b\nContent-Type: ${type}; charset=utf-8\n\n${text}\n`).join('');
  return Buffer.from(`From: ann@acme.example\nContent-Type: multipart/alternative; boundary="=b"\n\n${body}--=b--\n`);
}

async function check(name: string, bodies: Body[]): Promise<void> {
  const outcome = async (make: (body: Body) => string) => {
    const command = readCommand((await readMail(mailOf(bodies.map((body) => [body.type, make(body)])))).ownText);
    return command.kind === 'command' ? command.verdict : 'unclear';
  };
  for (const word of ['approve', 'reject']) {
    expect.soft(await outcome((body) => body.withOwn(word)), name).toBe(word);
    if (!bodies.every((body) => body.withQuoted)) continue;
    expect.soft(await outcome((body) => body.withQuoted?.(word) ?? ''), `${name}, quoted`).toBe('unclear');
  }
}

/**
 * By file: how many lines of own text it begins with, and the line on which its quoted words begin.
 * 0 means that the file has no quote.
 */
const CRISP = `
  correct_sig 1 0, email_1 5 0, email_2 1 3, email_2_1 1 13, email_3 3 8, email_4 1 5, email_5 15 0, email_6 1 9,
  email_7 5 9, email_8 5 10, email_9 5 15, email_10 5 12, email_11 5 12, email_12 5 12, email_13 5 12, email_14 5 9,
  email_15 5 9, email_16 5 9, email_17 5 9, email_18 5 12, email_19 1 9, email_20 1 5, email_21 9999 0, email_22 5 9,
  email_23 5 9, email_24 5 9, email_25 5 9, email_26 5 9, email_blackberry 1 0, email_bullets 9 14,
  email_custom_quote_header 1 4, email_customer_quote_header_2 1 10, email_customer_quote_header_3 3 10,
  email_danish_dash_separator 5 13, email_emoji 1 0, email_en_multiline_2 5 11, email_finnish 5 10,
  email_fr_multiline 5 10, email_french_2 5 8, email_french_dash_separator 5 12, email_german 5 9, email_german_2 5 12,
  email_german_3 5 9, email_german_outlook 5 13, email_gmail_split_line_from 5 10, email_ios_outlook 5 14,
  email_ios_outlook_fr 5 14, email_iphone 1 0, email_italian 5 9, email_msn 5 12,
  email_multi_word_sent_from_my_mobile_device 1 0, email_norwegian_gmail 5 10, email_not_a_signature 13 0,
  email_not_a_signature_2 8 0, email_one_is_not_on 5 9, email_original_message 5 9, email_original_message_2 5 9,
  email_outlook_split_line_from 5 13, email_portuguese 5 10, email_reply_header 9 16, email_russian 5 9,
  email_sent_from 1 6, email_sent_from_my_not_signature 3 0, email_thread 1 7, email_unquoted_reply 1 5,
  email_with_date_headers 1 5, email_with_from_headers 1 4, email_with_regards 5 0, email_zoho 2 6, sig_no_empty_line 1 0`;

test('every crisp reply decides by its own text alone', async (context) => {
  const dir = sharedData(context, 'mail/crisp');
  const rows = CRISP.split(',').map((row) => row.trim().split(' '));
  expect(rows.map(([name]) => `${name}.txt`).sort()).toEqual(
    readdirSync(dir)
      .filter((file) => file.endsWith('.txt'))
      .sort(),
  );
  for (const [name, own, quote] of rows) {
    // Two files are templates for a header line. email_with_from_headers has no own text, so the command goes on top.
    const lines = readFileSync(join(dir, `${name}.txt`), 'utf8')
      .replace('[DATE]', 'On Tue, 2011-03-01 at 18:02 +0530, Bob <bob@example.com> wrote:')
      .replace('[FROM]', 'From: foo@example.com <foo@example.com>')
      .split('\n');
    // email_2 goes on between its quotes.
    if (name === 'email_2') lines.splice(8, 26);
    const at = Number(quote) - 1;
    const mark = lines[at]?.startsWith('>') ? '> ' : '';
    await check(name, [
      {
        type: 'text/plain',
        withOwn: (text) => [text, ...lines.slice(Number(own))].join('\n'),
        withQuoted:
          at < 0 ? undefined : (text) => [...lines.slice(Number(own), at), mark + text, ...lines.slice(at)].join('\n'),
      },
    ]);
  }
});

/** By file: its own text, and the first words of its quote. */
const TALON: [file: RegExp, own: RegExp, quoted: RegExp][] = [
  [/^html_replies/, /Hi\. I am fine\./, /Hello! How are you\?/],
  [/^OLK/, /Reply/, /Hi/],
  [/by-hr/, /Hi\s+<div>\s+there/, /Hello(?=\s+<\/p>)/],
  [/share-block/, /Hi Katharine.*?soon\./s, /New Booking Inquiry|$/],
  [/outlook\.eml/, /^Hello|Allo! Follow up MIME!/, /Hi (?=dan|<a)|$/],
  [/sparrow\.eml/, /Hello/, /Hello/],
  [/\.eml/, /Hello/, /Hi\b/],
];

test('every talon reply decides by its own text alone', async (context) => {
  const dir = sharedData(context, 'mail/talon');
  const files = readdirSync(dir, { recursive: true, encoding: 'utf8' }).filter((file) => /\.(eml|html)$/.test(file));
  expect(files).toHaveLength(20);
  for (const file of files) {
    const [, own, quoted] = TALON.find(([name]) => name.test(file));
    const source = readFileSync(join(dir, file), 'utf8');
    // Without this, mailparser joins the answer in thunderbird.eml to the quoted line above it.
    const { text, html } = file.endsWith('.eml')
      ? await simpleParser(source.replace('; format="flowed"', ''))
      : { text: undefined, html: source };
    const bodies = Object.entries({ 'text/plain': text, 'text/html': html }).flatMap(([type, body]) => {
      if (!body) return [];
      expect(body, file).toMatch(own);
      expect(body.replace(own, ''), file).toMatch(quoted);
      return {
        type,
        withOwn: (word: string) => body.replace(own, word),
        withQuoted: (word: string) => body.replace(own, '').replace(quoted, word),
      };
    });
    await check(file, bodies);
    if (bodies.length > 1) for (const body of bodies) await check(`${file} as ${body.type}`, [body]);
  }
});

test('talon mails decide with the command put into their raw MIME', async (context) => {
  const dir = sharedData(context, 'mail/talon');
  const files = readdirSync(dir, { recursive: true, encoding: 'utf8' }).filter((file) => file.endsWith('.eml'));
  let edited = 0;
  for (const file of files) {
    const source = readFileSync(join(dir, file), 'latin1');
    // Base64 cannot be edited in place, and two mails have other words than one "Hello" in each version.
    if (/encoding: base64/i.test(source) || /outlook|sparrow/.test(file) || !source.includes('Hello')) continue;
    edited++;
    for (const word of ['approve', 'reject']) {
      const { ownText } = await readMail(Buffer.from(source.replaceAll('Hello', word), 'latin1'));
      expect.soft(readCommand(ownText), file).toMatchObject({ verdict: word });
    }
  }
  expect(edited).toBeGreaterThan(4);
});

test('no sisimai bounce or auto-reply is personal', async (context) => {
  const dir = sharedData(context, 'mail/sisimai');
  const files = readdirSync(dir).filter((file) => file.endsWith('.eml'));
  expect(files).toHaveLength(28);
  for (const file of files) {
    const source = readFileSync(join(dir, file), 'latin1');
    const kind = async (text: string) => (await readMail(Buffer.from(text, 'latin1'))).kind;
    const expected = file.startsWith('is-not') ? 'personal' : file.startsWith('rfc3834') ? 'automatic' : 'bounce';
    expect.soft(await kind(source), file).toBe(expected);
    if (expected !== 'automatic') continue;
    const fromApprover = source.replace(/^From: .*/m, 'From: ann@acme.example').replace(/\r?\n\r?\n/, '$&approve\n');
    expect.soft(await kind(fromApprover), file).toBe('automatic');
  }
});
