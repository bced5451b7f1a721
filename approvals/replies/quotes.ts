import { isGreeting } from './courtesies.ts';
import { AFTERTHOUGHT, anyOf, POSTSCRIPT, raisesDoubt } from './doubts.ts';

/** Stands where a quote was taken out. */
export const GAP = '>';
/** No header of a quote is longer, and the limit keeps every pattern here cheap. */
const LONGEST_HEADER = 400;
/** A shorter line was not cut by a program that wraps. */
const WRAP_WIDTH = 60;

const SEPARATOR =
  /^(?:[-_=]{2,40} ?(?:original|forwarded|reply message|ursprüngliche|weitergeleitete|message (?:d'origine|transféré|original)|mensa[jg]e|messaggio|oorspronkelijk|doorgestuurd|oprindelig|opprinnelig|ursprungligt|исходное|пересылаемое|原始邮件)[^\n]{0,40}[-_=]{2}|begin forwarded message:)$/iu;

const FROM = 'from|de|von|van|da|fra|från|od|lähettäjä|от|发件人|差出人|보낸 사람';
const FIELD = new RegExp(
  `^\\*?(?:${FROM}|sent|date|to|cc|reply-to|subject|envoyé(?: le)?|message du|à|a|objet|sujet|gesendet|datum|an|betreff|verzonden|aan|onderwerp|inviato|data|oggetto|enviad[oa](?: el| em)?|fecha|para|asunto|assunto|sendt|dato|til|emne|skickat|till|ämne|wysłano|do|temat|отправлено|дата|кому|тема|发送时间|收件人|主题|送信日時|宛先|件名) ?:`,
  'iu',
);
const FROM_FIELD = new RegExp(`^\\*?(?:${FROM}) ?:`, 'iu');

const WROTE = anyOf(`
  wrote|writes|a écrit|schrieb|schreef|ha scritto|escribió|escreveu|skrev|kirjoitti|napisał|napsal|írta|написала?|пишет`);
const DATED_OPENING =
  /^(?:-{2,6} ?)?(?:(?:on|le|am|il|op|el|em|den|w dniu|dnia|in data) )?(?:\p{L}{1,12}[.,]{0,2} ){0,2}\d/iu;
const PREPOSITION = /^(?:on|le|am|il|op|el|em|den|w dniu|dnia|in data) /i;
const DATE = /\d{4}|\d[:./]\d\d/;

/** The closing words of a request. What follows them in an unmarked quote was added by the sender. */
const END_OF_REQUEST = /do not forward this mail\.$/;

const ROW = /^\d{1,6}\.? \S/;
const VERDICT = `(?:no|nope)(?= ?$|[,!]|\\.(?! ?\\d))|not (?:this|that|approved)|(?:please )?(?:(?:do not|don't) (?:pay|approve)|(?:reject|remove|skip|hold|strike)(?= ?$|[,.!]| (?:this|that|it|until)\\b))|leave (?:this |it )?out|(?:this|that) (?:one )?is (?:a duplicate|wrong)|duplicate(?= ?$|[,.!])`;
/** Our rows hold whatever a tool wrote, so a remark must be set off from them or be unmistakable. */
const REMARK_ON_ROW = new RegExp(
  `(?: [-–—]|<[-=]|[-=]>|<<|\\*|\\[|\\d ) ?(?:${VERDICT})|(?:not|pay|skip|remove|hold) this one`,
  'i',
);
const REMARK_BESIDE_ROW = new RegExp(`^[-–—^<>=*( ]{0,6}(?:${VERDICT})`, 'i');
const INITIALS = /(?:^| )\[(?!EXT)\p{Lu}\p{L}{1,7}(?: \p{Lu}\p{L}{0,15})?[\]:]/u;

/** The sender's lines, with a GAP for each run of quoted ones. Lines arrive trimmed. */
export function withoutQuotes(lines: string[]): string[] {
  const own: string[] = [];
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at] ?? '';
    if (line.startsWith('>')) {
      if (own.at(-1) !== GAP) own.push(GAP);
    } else if (line === '') {
      if (own.at(-1) !== '') own.push('');
    } else {
      const length = attributionLength(lines, at);
      if (length > 0 && marksFollow(lines, at + length)) at += length - 1;
      else if (length > 0 || opensHeaders(lines, at)) {
        return hasSpoken(own) ? [...own, GAP, ...addedToQuote(lines.slice(at))] : own;
      } else if (!isWrappedQuote(lines, at)) own.push(line);
    }
  }
  return own;
}

export function hasSpoken(lines: string[]): boolean {
  return lines.some((line) => line !== '' && line !== GAP && !isGreeting(line));
}

function marksFollow(lines: string[], at: number): boolean {
  return (
    lines
      .slice(at, at + 6)
      .find(Boolean)
      ?.startsWith('>') ?? false
  );
}

/** How many lines "On Monday, Ann wrote:" takes up here, or 0. */
function attributionLength(lines: string[], at: number): number {
  const first = lines[at] ?? '';
  if (first.length > LONGEST_HEADER) return 0;
  const dated = DATED_OPENING.test(first);
  let text = '';
  for (let length = 1; length <= (dated ? 4 : 1); length++) {
    const line = lines[at + length - 1];
    if (!line || line.length > LONGEST_HEADER) return 0;
    if (length > 1 && (/^>(?!:$)/.test(line) || (PREPOSITION.test(line) && DATED_OPENING.test(line)))) return 0;
    if (length > 1 && DATED_OPENING.test(line) && /\b\d{4}\b/.test(line.slice(0, 30))) return 0;
    text += ` ${line}`;
    if (!/(?::|wrote(?: -{2,6})?)$/.test(text)) continue;
    const signs = [WROTE.test(text), text.includes('@'), dated && DATE.test(text), marksFollow(lines, at + length)];
    if (signs.filter(Boolean).length < 2) continue;
    // Words of the sender that run into the header must not be removed with it.
    const lead = dated && text.includes('@') ? (first.split(/\d/)[0] ?? '') : first;
    const isOwn =
      raisesDoubt(length > 1 && !DATE.test(first) ? first : lead) || /^(?:approve|reject|yes|deny)/i.test(first);
    return isOwn ? 0 : length;
  }
  return 0;
}

function opensHeaders(lines: string[], at: number): boolean {
  const line = lines[at] ?? '';
  if (line.length > LONGEST_HEADER) return false;
  if (SEPARATOR.test(line)) return true;
  if (!FIELD.test(line)) return false;
  const fields = lines.slice(at, at + 8).filter((next) => FIELD.test(next));
  const from = fields.find((field) => FROM_FIELD.test(field));
  return from !== undefined && fields.length >= (line === from && from.includes('@') ? 2 : 3);
}

/** Some programs wrap a long quoted line and leave its end without a mark. */
function isWrappedQuote(lines: string[], at: number): boolean {
  const [above = '', line = '', below = ''] = [lines[at - 1], lines[at], lines[at + 1]];
  if (!above.startsWith('>') || !below.startsWith('>') || above.length < WRAP_WIDTH) return false;
  return line.length < 100 && /^\p{Ll}.* /u.test(line) && !raisesDoubt(line.replace(/\?$/, ''));
}

/** Banners and the subject stand above the first numbered row, and the task and the model's note begin with a bar. */
function remarksOnRows(quote: string[]): string[] {
  const first = quote.findIndex((line) => ROW.test(line));
  if (first < 0) return [];
  return quote.slice(first).filter((line) => {
    if (line.length > LONGEST_HEADER || line.startsWith('|')) return false;
    const initials = INITIALS.exec(line);
    if (initials && raisesDoubt(line.slice(initials.index))) return true;
    return (ROW.test(line) ? REMARK_ON_ROW : REMARK_BESIDE_ROW).test(line);
  });
}

/** A quote without marks has no visible end, so only lines that read as the sender's are taken from it. */
function addedToQuote(quote: string[]): string[] {
  const end = quote.findLastIndex((line) => END_OF_REQUEST.test(line));
  const added = (end < 0 ? quote : quote.slice(0, end)).filter((line, at) => {
    const above = quote[at - 1] ?? '';
    const beginsSentence = above.length < WRAP_WIDTH || /[.!?]$/.test(above);
    return beginsSentence && (AFTERTHOUGHT.test(line) || (/^p/i.test(line) && POSTSCRIPT.test(line)));
  });
  added.push(...remarksOnRows(end < 0 ? quote : quote.slice(0, end)).map((line) => `[in the quote: ${line}]`));
  return end < 0 ? added : [...added, '', ...quote.slice(end + 1).filter((line) => !line.startsWith('>'))];
}
