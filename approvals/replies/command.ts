import { HELLO, isGreeting, isSignOff, THANKS } from './courtesies.ts';
import { anyOf, CONDITION, FAULT, plain, QUESTION, raisesDoubt, spoken } from './doubts.ts';
import { withoutFooters } from './footers.ts';
import { aboveSignature } from './signatures.ts';
import { onlyAffirms, setsTerms, singlesOut } from './terms.ts';

export type Command =
  | { kind: 'command'; verdict: 'approve' | 'reject'; except: number[]; comment: string }
  | { kind: 'unclear'; why: string };

/** Added to the English words. */
export interface CommandWords {
  approve?: readonly string[];
  reject?: readonly string[];
}

export const MOST_REPLY_CHARS = 50_000;
const MOST_STRUCK_LINES = 10_000;
const MOST_QUOTED_CHARS = 80;

const APPROVE = ['approve', 'approved', 'yes'];
const REJECT = ['reject', 'rejected', 'deny', 'no'];

const WHY = {
  long: 'Your reply was too long to be read as a decision.',
  missing: 'Your reply did not begin with "approve" or "reject" on a line of its own.',
  doubt: 'Your reply seems to add a condition, a question or a second answer.',
  lines: 'Please give the lines to leave out by number, as in "approve except 3, 7".',
  yes: 'A "yes" followed by other words may not be meant as an approval.',
  singled: 'Your reply seems to single out one of the lines.',
  alone: 'Please send that word on its own, with no other text.',
};

const WORD_END = "(?![\\p{L}\\p{N}'])";
const MARKS = '(?:[ .,;:!*_"“”–—。、👍✅✔🙂😊🙏-]|\\p{Emoji_Modifier}|:-?\\))';
const OPENING = new RegExp(
  `^(?:(?:${HELLO})(?: \\p{L}{1,30}){0,2} ?[,.!:–—-] ?|(?:${THANKS})[,.!] ?)?[*_"“¡]{0,3}`,
  'iu',
);
const ONLY_MARKS = new RegExp(`^${MARKS}*$`, 'u');
const LEADING_MARKS = new RegExp(`^${MARKS}+`, 'u');
/** What sets a comment off from the command. Without it, "approve the small ones" would approve them all. */
const BREAK = /^[*_"”]{0,3}(?: ?[.,;:!–—。(]| -|- )/u;

const NUMBER = '(?:(?:lines?|items?|rows?|numbers?|nos?\\.?) ?)?#?\\d{1,6}';
const RANGE = `${NUMBER}(?: ?(?:-|–|to|through) ?${NUMBER})?`;
const LIST = `${RANGE}(?:(?:,? (?:and|&) | ?[,;&] ?| )${RANGE}){0,1000}`;
const EXCEPT = new RegExp(`^,? except(?: for)?:? ?(${LIST})${WORD_END}`, 'iu');
const BARE_LIST = new RegExp(`^${LIST}[.!]?$`, 'imu');

/** "Line 3 is a duplicate", said of a line that was struck. */
const EXPLANATION =
  /(?:^|(?<=[.;(] ?))(?:(?:line )?#?(\d{1,6})|it|that|they|those|both) (?:is|are|was|were|looks?)(?: not)?\b([^.;\n]*)/gim;
/** "Duplicate invoices." straight after the numbers, which names no other line. */
const BARE_REASON = new RegExp(
  `^\\(?${FAULT.source}(?: (?:invoices?|bills?|payments?|orders?|amounts?|prices?))?[.!)]{0,2}(?=\\n|$)`,
  'iu',
);
const ADDITION = anyOf('also|too|as well|plus|same|likewise|so is|so are');

/** "Thanks, Bob" or "- JD" at the end of a line. */
const THANKED_NAME = /(?<=\b(?:[Tt]hanks|[Tt]hank you|[Cc]heers|[Rr]egards)),? \p{Lu}\p{Ll}{1,30}[.!]?$/gmu;
const INITIALS = /^ ?[,.]? ?[-–—] ?\p{Lu}{2,3}$/u;
/** A colon with a list below it, or with a name after it. */
const OPENS_LIST = /^[*_]{0,3} ?:[*_]{0,3} ?(?:$|\p{Lu}\p{L}{0,30}(?: \p{Lu}\p{L}{0,30}){0,3}(?:[,;]|\.?$| and | & ))/u;

const CONSENT = anyOf(`
  approve|approved|yes|go ahead|go for it|proceed|carry on|no (?:problems?|objections?|worries|issues?|concerns?)
  (?<!(?:not|n't|never) )(?:ok|okay|fine|all good|looks good|pay (?:it|them|this|these|all)|please pay)
  (?:not|n't|never) (?:\\p{L}{1,10} ){0,2}(?:reject|deny|rejecting|rejection|mind)|wait|hold on|kidding`);

/** `mentions` are the texts of the lines being decided. An approval that repeats a name or an id from them is unclear. */
export function readCommand(ownText: string, words: CommandWords = {}, mentions: readonly string[] = []): Command {
  if (ownText.length > MOST_REPLY_CHARS) return unclear('long');
  const approve = patternOf([...APPROVE, ...(words.approve ?? [])]);
  const reject = patternOf([...REJECT, ...(words.reject ?? [])]);
  const either = patternOf([...APPROVE, ...REJECT, ...(words.approve ?? []), ...(words.reject ?? [])]);

  const lines = withoutFooters(plain(ownText).replace(/^ | $/gm, '')).split('\n');
  const greeted = isGreeting(lines[0] ?? '') && !anyOf(either).test(lines[0] ?? '');
  const [first = '', ...below] = lines
    .slice(greeted ? 1 : 0)
    .join('\n')
    .trim()
    .split('\n');

  const opening = OPENING.exec(first)?.[0] ?? '';
  const word = new RegExp(`^(?:${either})${WORD_END}`, 'iu').exec(first.slice(opening.length))?.[0];
  if (word === undefined || raisesDoubt(opening) || anyOf(either).test(opening)) return unclear('missing');
  const [approves, rejects] = [approve, reject].map((pattern) => new RegExp(`^(?:${pattern})$`, 'iu').test(word));
  if (approves === rejects) return unclear('doubt');

  const after = first.slice(opening.length + word.length);
  return approves
    ? readApproval(
        word,
        skipFillers(after, `${approve}|all|it|everything|for payment|to pay|as requested|go ahead|proceed`),
        below,
        reject,
        mentions,
      )
    : readRejection(word, skipFillers(after, `${reject}|denied`), below, approve);
}

function readApproval(
  word: string,
  afterWord: string,
  below: string[],
  reject: string,
  mentions: readonly string[],
): Command {
  const listed = EXCEPT.exec(afterWord);
  const except = listed ? lineNumbers(listed[1] ?? '') : [];
  const after = listed ? skipFillers(afterWord.slice(listed[0].length), THANKS) : afterWord;
  if (except === undefined || (listed && !ONLY_MARKS.test(after) && /^(?: ?[,;]|\.\d)/.test(after))) {
    return unclear('lines');
  }
  if (/^,? except\b/i.test(after)) return unclear('lines');
  if (!isSetOff(after) || after.includes('..')) return unclear('doubt', word + afterWord);

  const comment = commentOf(after, below);
  if (listed && /[,;]$/.test(after) && !onlyCourtesies(below)) return unclear('lines');
  if (OPENS_LIST.test(after) && !onlyAffirms(comment)) return unclear('doubt', word + afterWord);
  const unsigned = commentOf(after, aboveSignature(below));
  const said = listed ? withoutExplanations(unsigned, except) : unsigned;
  const refuses = anyOf(reject);
  const doubts = (text: string) => raisesDoubt(text) || refuses.test(spoken(text));
  const objecting = (why: keyof typeof WHY, objects: (text: string) => boolean) => {
    const lines = said.split('\n');
    const at = lines.findIndex(objects);
    // A phrase may be wrapped over two lines.
    const found = at < 0 ? lines.findIndex((line, index) => objects(`${line} ${lines[index + 1] ?? ''}`)) : at;
    return unclear(why, unsigned.split('\n')[Math.max(found, 0)]);
  };
  if (doubts(said) || /^#?\d/.test(said)) return objecting('doubt', doubts);
  if (refuses.test(spoken(comment)))
    return unclear(
      'doubt',
      below.find((line) => refuses.test(spoken(line))),
    );
  if (listed && (ADDITION.test(said) || /^and\b|(?<![\w-])\d{1,3}(?![\w-])/i.test(said))) return unclear('lines');
  const unnamed = (INITIALS.test(after) ? said.replace(/^.*/, '') : said).replace(THANKED_NAME, '');
  if (setsTerms(unnamed)) return objecting('doubt', setsTerms);
  if (word.toLowerCase() === 'yes' && !listed && !onlyAffirms(unnamed))
    return objecting('yes', (line) => !onlyAffirms(line));
  const singles = singlesOut(unnamed === '' ? [] : mentions);
  if (singles(unnamed)) return objecting('singled', singles);
  // A condition in another language may go unrecognised, so nothing but courtesies may follow such a word.
  if (!APPROVE.includes(word.toLowerCase()) && !(ONLY_MARKS.test(after) && onlyCourtesies(below))) {
    return unclear('alone');
  }
  return { kind: 'command', verdict: 'approve', except, comment };
}

/** A reason is welcome here, and reasons are full of "not" and "wrong". */
function readRejection(word: string, after: string, below: string[], approve: string): Command {
  const isNo = word.toLowerCase() === 'no';
  if (!isSetOff(after) && (isNo || !/^ (?:because|as|since|due to) /i.test(after))) return unclear('doubt');
  if (isNo && /^\. ?\d/.test(after)) return unclear('missing');
  const comment = commentOf(after, below);
  const approves = anyOf(approve);
  const doubts = (text: string) => {
    const said = spoken(text).replace(/\s+/g, ' ');
    return CONSENT.test(text.replace(/\s+/g, ' ')) || [approves, QUESTION, CONDITION].some((doubt) => doubt.test(said));
  };
  const lines = comment.split('\n');
  if (BARE_LIST.test(lines[0] ?? '')) return unclear('doubt', lines[0]);
  if (doubts(comment)) return unclear('doubt', lines.find(doubts));
  return { kind: 'command', verdict: 'reject', except: [], comment };
}

function unclear(reason: keyof typeof WHY, line = ''): Command {
  const letters = [...line.trim()];
  if (letters.length === 0) return { kind: 'unclear', why: WHY[reason] };
  const quote = letters.length > MOST_QUOTED_CHARS ? [...letters.slice(0, MOST_QUOTED_CHARS - 1), '…'] : letters;
  return { kind: 'unclear', why: `${WHY[reason]} It says: "${quote.join('')}"` };
}

/** Longest first, so that a phrase wins over the word it begins with. */
function patternOf(words: string[]): string {
  return words
    .map((word) => plain(word).replace(/\s+/g, ' ').trim())
    .filter(Boolean)
    .sort((a, b) => b.length - a.length)
    .map((word) => word.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&'))
    .join('|');
}

/** Passes over thanks and repetition, as in "Yes, approved, thank you", unless they begin a sentence. */
function skipFillers(text: string, fillers: string): string {
  const filler = `${MARKS}{1,8}(?:${fillers}|${THANKS})${WORD_END}`;
  const end = `(?= ?$| ?[^\\p{L}\\p{N} ]| except)`;
  return text.replace(new RegExp(`^(?:${filler}){1,6}${end}`, 'iu'), '');
}

function isSetOff(after: string): boolean {
  return ONLY_MARKS.test(after) || BREAK.test(after) || /^ thank(?:s| you) \p{L}{1,30}[.!]?$/iu.test(after);
}

function commentOf(after: string, below: string[]): string {
  return [after.replace(LEADING_MARKS, ''), ...below].join('\n').trim();
}

function lineNumbers(list: string): number[] | undefined {
  // "1,200" may be an amount.
  if (/(?<![\d,])\d{1,3},\d{3}(?![\d,])/.test(list)) return undefined;
  const numbers = new Set<number>();
  for (const [, from, to = from] of list.matchAll(/(\d+)(?: ?(?:-|–|to|through)\D{0,12}(\d+))?/gi)) {
    const [low, high] = [Number(from), Number(to)];
    if (low < 1 || high < low || numbers.size + high - low >= MOST_STRUCK_LINES) return undefined;
    for (let line = low; line <= high; line++) numbers.add(line);
  }
  return [...numbers].sort((a, b) => a - b);
}

function withoutExplanations(comment: string, except: number[]): string {
  return comment
    .replace(BARE_REASON, '')
    .replace(EXPLANATION, (sentence, line: string | undefined, reason: string) =>
      line === undefined || except.includes(Number(line)) ? reason.replace(FAULT, 'so') : sentence,
    );
}

/** Thanks and sign-offs, with a name below one of them. */
function onlyCourtesies(lines: string[]): boolean {
  const written = lines.filter(Boolean);
  return written.every(
    (line, index) =>
      isSignOff(line) ||
      (isSignOff(written[index - 1] ?? '') && /^(?:\p{Lu}[\p{L}.'-]{0,30}(?: |$)){1,3}$/u.test(line)),
  );
}
