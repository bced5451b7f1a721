import { THANKS } from './courtesies.ts';
import { anyOf, plain, spoken } from './doubts.ts';

const MONEY = 'usd|eur|gbp|chf|cad|aud|jpy|inr|sek|nok|dkk|pln|dollars?|euros?|pounds?|k|m|thousand|million|percent';
const SHORT_MONTH = '(?:jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)';

/** The number of a document is no amount. */
const REFERENCE = anyOf(
  '(?:po|order|invoice|inv|ticket|contract|ref|reference|quote|case|grn|budget)[.:]? ?#?\\d[\\d/-]{0,20}(?![.,]\\d)',
  'g',
);
const FIGURE =
  /\p{Sc} ?\d|\d ?[\p{Sc}%]|\d[.,]\d\d|\d\/\d|\d{4}-\d\d-\d\d|(?<![\p{L}\d#-])\d{2,20}(?![\p{L}\d-]| \p{L})/u;
const TERM = anyOf(`
  \\d{1,20} ?(?:${MONEY})|(?:${MONEY}) ?\\d{1,20}|\\d{1,2}(?:st|nd|rd|th)|\\d{1,3} (?:days|weeks)|\\d{7,30}
  january|february|march|april|june|july|august|september|october|november|december|month.end|year.end|end of
  \\d{1,2} ?${SHORT_MONTH}|${SHORT_MONTH}\\.? \\d{1,4}|(?:in|to|for|from|by|mid|early|late) ${SHORT_MONTH}
  (?:on|for|by|from|this) (?:mon|tues|wednes|thurs|fri|satur|sun)day
  iban|bic|swift code|sort code|routing|(?:account|acct|a/c)\\.? (?:number|no|ending|#?\\d{1,30})|[a-z]{2}\\d\\d[a-z\\d]{11,30}
  bar|barring|save|sans|pull|push|park|ditto|effective|use|presuming|s/t
  on the (?:understanding|basis|assumption|proviso)|as (?:marked|annotated|amended|highlighted|edited)|(?:with|w/) (?:comments|notes|changes|edits)`);
/** "Pay Acme", "ex Acme", or nothing but a list of names. */
const NAMES =
  /\b[Pp]ay \p{Lu}\p{Ll}|\b[Ee]x \p{Lu}|^\(?\p{Lu}\p{L}{1,30}(?:(?:,| and| &) \p{Lu}\p{L}{1,30}){0,20} (?:and|&) \p{Lu}\p{L}{1,30}[.)]{0,2}$/mu;

/** Whether a comment names a sum, a time, an account or a change. Signatures are full of these, so pass none. */
export function setsTerms(comment: string): boolean {
  const said = spoken(comment).replace(REFERENCE, 'it');
  return FIGURE.test(said) || NAMES.test(said) || TERM.test(said.replace(/\s+/g, ' '));
}

const AFFIRMATION = anyOf(
  `${THANKS}|(?:best |kind |warm )?regards|best(?: wishes)?|have a (?:good|great|nice|lovely) (?:day|evening|weekend)
  (?:i )?approved?(?: for payment)?|yes|ok|okay|agreed|confirmed|of course|sure|absolutely|go ahead|go for it|proceed|and
  pay(?: (?:it|them all|them|these|all))?|(?:(?:that's|that is|it's|this is|all|looks?) ){0,2}(?:good|fine|great|correct)(?: (?:to|by|with) me| to go| to pay)?`,
  'g',
);

/** "Yes" also answers "did you get this?", so anything else after it may be no approval at all. */
export function onlyAffirms(comment: string): boolean {
  return !/[\p{L}\p{N}]/u.test(spoken(comment).replace(AFFIRMATION, ''));
}

const COMMON = new Set(
  `the and for with from this that these all our your are was has have per new via you any its out one
  invoice invoices payment payments pay paid order orders purchase bill bills refund transfer send sent vendor vendors
  supplier customer account accounts amount total due date net ltd inc llc gmbh corp limited company group services service
  approve approved approval yes please thanks thank regards best kind good great fine looks quick check checked against
  match matches matched received delivery delivered goods contract budget work team finance open pending done ready
  confirmed verified reviewed correct agreed request requested sorry link usd eur gbp po ok ap id no to of in on at by it is`.split(
    /\s+/,
  ),
);
const WORD = /[\p{L}\p{N}]+/gu;

/** A test for whether a text repeats a name or an id from the lines being decided. */
export function singlesOut(mentions: readonly string[]): (text: string) => boolean {
  const distinctive = new Set<string>();
  for (const mention of mentions) {
    for (const word of plain(mention).match(WORD) ?? []) {
      const stands = word.length > 2 ? /^\p{Lu}|\d/u.test(word) : /^\p{Lu}[\p{Lu}\d]$/u.test(word);
      if (stands && !COMMON.has(word.toLowerCase())) distinctive.add(word.toLowerCase());
    }
  }
  return (text) => (spoken(text).match(WORD) ?? []).some((word) => distinctive.has(word.toLowerCase()));
}
