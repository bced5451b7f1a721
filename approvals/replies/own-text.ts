import { MOST_REPLY_CHARS } from './command.ts';
import { isSignOff } from './courtesies.ts';
import { AFTERTHOUGHT, OBJECTION, POSTSCRIPT, plain, raisesDoubt } from './doubts.ts';
import { withoutFooters } from './footers.ts';
import { GAP, hasSpoken, withoutQuotes } from './quotes.ts';
import { ABOUT_PAYMENT, isCardLine } from './signatures.ts';

/** Put in front of a text that must not decide: no command begins with a bracket. */
export const NOTICES = {
  unreadable: '[The message is too long or too intricate to be read in full.]',
  interleaved: '[Written inside the quoted text:]',
  disagreement: '[The plain and the HTML version of this message differ.]',
};

const MOST_LINES = 100_000;

const DELIMITER = /^(?:--|—|__)$/;
const RULE = /^[-_=*—]{3,200}$/;
const DEVICE =
  /^(?:sent (?:from|with|via|using)|get outlook for|gesendet (?:von|mit)|von meinem|envoyé (?:de|depuis|à partir)|enviado (?:desde|do|de)|inviato da|verzonden (?:vanaf|met)|отправлено (?:с|из)) .{1,120}$/iu;
const OPENS_WITH_DOUBT = /^(?:if|only|not?|once|when|after|subject to|pending|assuming|aber|nur|mais|sauf|pero)\b/i;

export function ownTextOf(body: string): string {
  const all = plain(body).split('\n', MOST_LINES + 1);
  const lines = withoutQuotes(all.map((line) => line.trim()));
  if (all.length > MOST_LINES || lines.join('\n').length > MOST_REPLY_CHARS) return NOTICES.unreadable;

  const written = withoutFooters(lines.map((line) => (line === GAP ? '' : line)).join('\n'));
  const text = withoutSignature(written.split('\n'))
    .join('\n')
    .replace(/\n{3,}/g, '\n\n')
    .trim();
  return text !== '' && beginsInsideQuote(lines, all) ? `${NOTICES.interleaved}\n${text}` : text;
}

/** A "yes" under one quoted line may mean that line alone, or be the wrapped end of it. */
function beginsInsideQuote(lines: string[], all: string[]): boolean {
  const first = lines.findIndex((line) => hasSpoken([line]));
  if (!lines.slice(0, Math.max(first, 0)).includes(GAP)) return false;
  if (lines.includes(GAP, first)) return true;
  const lastQuoted = all.findLast((line) => line.trimStart().startsWith('>')) ?? '';
  return lines[first - 1] === GAP && lastQuoted.length >= 60;
}

/** Names, titles and numbers go. Whatever might amend the answer stays, for the command's reader to weigh. */
function withoutSignature(lines: string[]): string[] {
  let zone: 'body' | 'signed off' | 'signature' | 'postscript' = 'body';
  let spoke = false;
  const kept: string[] = [];
  for (const [at, line] of lines.entries()) {
    if (zone === 'body' && spoke && opensContactCard(lines, at)) zone = 'signed off';
    if (DELIMITER.test(line)) zone = 'signature';
    else if (RULE.test(line)) kept.push('');
    else if (POSTSCRIPT.test(line)) {
      zone = 'postscript';
      kept.push(line);
    } else if (zone !== 'signature' && ((spoke && isSignOff(line)) || (DEVICE.test(line) && !raisesDoubt(line)))) {
      zone = 'signed off';
    } else if (line === '' || zone === 'body' || zone === 'postscript') {
      spoke ||= hasSpoken([line]);
      kept.push(line);
    } else if (spoke && (zone === 'signature' ? amendsFromSignature(line) : amends(line))) kept.push(line);
  }
  return kept;
}

/** A signature without a sign-off: a name after a blank line, and a telephone number or an address soon after. */
function opensContactCard(lines: string[], at: number): boolean {
  return (
    lines[at - 1] === '' &&
    /^\*?\p{Lu}[\p{L}.'-]{0,30}(?: \p{Lu}[\p{L}.'-]{0,30}){1,3}\*?(?:$|,| \|)/u.test(lines[at] ?? '') &&
    lines.slice(at + 1, at + 8).some((line) => /\d[\d ().-]{7,20}\d|\w@\w/.test(line))
  );
}

function amends(line: string): boolean {
  if (isCardLine(line) && !/^approve/i.test(line)) return false;
  const words = line.split(' ');
  const isTitle = words.length > 1 && words.every((word) => /^(?:\p{Lu}\p{Ll}|[\d|&,+(-]|of$|and$)/u.test(word));
  // "First National Bank" and "No. 1 High Street" belong to a signature.
  if (
    isTitle &&
    /^(?:first|second|third|no\.? \d)|\| /i.test(line) &&
    !ABOUT_PAYMENT.test(line.replace(/first/i, ''))
  ) {
    return false;
  }
  const isProse = /^\p{Ll}+ \p{L}|^\p{L}+ \p{Ll}.*[.!]$/u.test(line);
  return isProse || raisesDoubt(line) || OBJECTION.test(line) || /^approve/i.test(line);
}

/** Below "-- " stand slogans and questions of every kind, so more is asked of a line before it counts. */
function amendsFromSignature(line: string): boolean {
  return (
    AFTERTHOUGHT.test(line) ||
    OBJECTION.test(line) ||
    (amends(line) && raisesDoubt(line) && (OPENS_WITH_DOUBT.test(line) || ABOUT_PAYMENT.test(line)))
  );
}
