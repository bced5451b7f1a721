import { isGreeting, isSignOff } from './courtesies.ts';
import { AFTERTHOUGHT, anyOf, OBJECTION, POSTSCRIPT, raisesDoubt } from './doubts.ts';
import { isName } from './signatures.ts';

const MAIL = '(?:e-?mails?|messages?|communications?|transmissions?)';

/** Wording that a company's footer has and a remark about a payment does not. */
const OPENS_FOOTER = anyOf(`
  (?:this|these|our|all|the) (?:\\p{L}{1,12} )?${MAIL}.{0,120}(?:confidential|privileged|intended (?:only|solely|for)|virus(?:es)?|monitored)
  confidential(?:ity)? (?:notice|note|statement|warning)|disclaimer|legal notice|privacy (?:notice|policy)
  intended (?:only|solely|exclusively) for the (?:use|person|individual|named|addressee)|intended (?:recipient|addressee)s?
  (?:if|should) you (?:have )?received? this (?:${MAIL} )?(?:in error|by mistake)|(?:views|opinions) (?:expressed|presented)
  (?<!not |n't )registered in england|consider the environment|originated from outside|circular 230
  (?:never|not) (?:\\p{L}{1,10} ){1,6}bank (?:account )?details (?:by|via|over) e-?mail|outside (?:of )?your (?:\\p{L}{1,8} )?working hours
  my working (?:days|hours)|vertrauliche?|richtige adressat|sitz der gesellschaft|amtsgericht|confidentiel(?:le)?s?
  confidencial(?:es)?|informazioni contenute|vertrouwelijke?`);

/** Wording that a remark about a payment may have too. It opens no footer in the command's own paragraph. */
const MAY_OPEN_FOOTER = anyOf(`
  (?<!(?:we|i)(?: have|'ve)? )received this (?:${MAIL} )?(?:in error|by mistake)
  (?<!(?:not|n't|vendors?|suppliers?) )(?:registered (?:in|office|address|number)|regulated by)
  unsubscribe|(?:before|don't|do not) print(?:ing)?|cyber ?crime|fraud (?:warning|alert)`);

const DAY = '(?:mon|tues|wednes|thurs|fri)days?';

/** Whole sentences that stand under every mail of their sender. Above the signature they could be meant. */
const STANDING_NOTICE = new RegExp(
  `^(?:please note:?,? (?:that )?)?(?:${[
    `(?:upcoming|planned) (?:annual )?(?:leave|holidays?|vacation|absences?):(?:[ ,&./–-]|\\d|st|nd|rd|th|to|and|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}){1,50}`,
    `i (?:do not|don't) work (?:on )?${DAY}(?:(?:,| and| or) ${DAY}){0,3}`,
    '(?:for )?internal use only',
    'please send (?:all )?invoices to \\S{1,80}@\\S{1,80}',
    'invoices without (?:an? )?(?:valid )?(?:po|purchase order)(?: number)? (?:will not be (?:paid|processed)|will be (?:returned|rejected))',
    '(?:please )?always (?:call|phone)(?: us)? to (?:verify|confirm|check)(?: (?:bank |account ){0,2}details)? before (?:you pay|paying|making (?:a|any) payment)',
    'how did we do\\?|leave us a review',
  ].join('|')})[.!]?$`,
  'i',
);

const LEGAL = anyOf(`
  ${MAIL}|recipients?|addressees?|sender|author|attachments?|confidential\\p{L}{0,3}|privileged?|prohibited|unlawful
  (?:un)?authori[sz]ed|disclos\\p{L}{1,3}|distribut\\p{L}{1,3}|disseminat\\p{L}{1,3}|copy(?:ing)?|delete|destroy|notify
  liab\\p{L}{2,5}|responsib\\p{L}{2,5}|warrant\\p{L}{0,3}|guaranteed?|virus(?:es)?|views|opinions|advice|binding|contents?
  registered|privacy|personal data|print(?:ing)?|in error|secure|working hours|bank (?:account )?details
  mail|nachricht|weitergabe|absender|destinat\\p{L}{3,6}|expéditeur|mensaje|messaggio|bericht`);

/** A sentence that speaks of the request is the sender's, whatever else it says. */
const ABOUT_REQUEST = anyOf(`
  approve|(?:my|this) approval|reject|(?:lines?|items?) #?\\d{1,6}|invoices?|pay|hold|wait|the first|(?:this|that) one`);

/** The "if" of a footer is about the reader or the mail. Any other is a condition. */
const OWN_CONDITION =
  /^(?:if|once|when|assuming|subject to)\b(?!.{0,80}\b(?:you|reader|recipient|in error|this (?:e-?mail|message))\b)/i;
const SENDERS_OWN = [ABOUT_REQUEST, OWN_CONDITION, OBJECTION, AFTERTHOUGHT, POSTSCRIPT];
const FIRST_PERSON = anyOf('i|me|until');

/** A line break ends a sentence unless it looks like the wrapping of a long line. */
const SENTENCE_END =
  /(?<=[.!?] )|(?<=[.!?]\n)|(?<=^.{0,45}\n)|(?<=\n)(?=This |The |If |Any |Please |CONFIDENTIAL|DISCLAIMER|P\.?S)/m;

/** Works by sentence, so that a condition typed right above or below a footer does not go with it. */
export function withoutFooters(text: string): string {
  let belowOpening = false;
  let spoke = false;
  let signed = false;
  return text
    .split(/\n{2,}/)
    .map((paragraph) => {
      if (POSTSCRIPT.test(paragraph)) return paragraph;
      let inFooter = false;
      const belowCommand = spoke;
      const kept = paragraph.split(SENTENCE_END).filter((wrapped) => {
        const sentence = wrapped.replace(/\n/g, ' ');
        const bare = sentence.trim();
        signed ||= spoke && (bare === '--' || isSignOff(bare) || (!/[.!]$/.test(bare) && isName(bare)));
        spoke ||= bare !== '' && !isGreeting(bare);
        if ((signed || belowOpening) && STANDING_NOTICE.test(bare)) return false;
        if (SENDERS_OWN.some((own) => own.test(sentence))) return true;
        const opens =
          OPENS_FOOTER.test(sentence) || ((belowCommand || signed || belowOpening) && MAY_OPEN_FOOTER.test(sentence));
        if (opens || (belowOpening && LEGAL.test(sentence) && !FIRST_PERSON.test(sentence))) {
          belowOpening = inFooter = true;
          return false;
        }
        return !inFooter || raisesDoubt(sentence);
      });
      return kept.join('').trim();
    })
    .filter(Boolean)
    .join('\n\n');
}
