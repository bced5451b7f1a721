import { AFTERTHOUGHT, anyOf, POSTSCRIPT, raisesDoubt } from './doubts.ts';

const MAIL = '(?:e-?mails?|messages?|communications?|transmissions?)';

/** Wording that a company's footer has and a remark about a payment does not. */
const OPENS_FOOTER = anyOf(`
  (?:this|these|our|all|the) (?:\\p{L}{1,12} )?${MAIL}.{0,120}(?:confidential|privileged|intended (?:only|solely|for)|virus(?:es)?|monitored)
  confidential(?:ity)? (?:notice|note|statement|warning)|disclaimer|legal notice|privacy (?:notice|policy)
  intended (?:only|solely|exclusively) for the (?:use|person|individual|named|addressee)|intended (?:recipient|addressee)s?
  received this (?:${MAIL} )?(?:in error|by mistake)
  registered (?:in|office|address|number)|regulated by|(?:views|opinions) (?:expressed|presented)|unsubscribe
  consider the environment|(?:before|don't|do not) print(?:ing)?|originated from outside|cyber ?crime|fraud (?:warning|alert)
  (?:never|not) (?:\\p{L}{1,10} ){1,6}bank (?:account )?details (?:by|via|over) e-?mail|outside (?:of )?your (?:\\p{L}{1,8} )?working hours
  my working (?:days|hours)|vertrauliche?|richtige adressat|sitz der gesellschaft|amtsgericht|confidentiel(?:le)?s?
  confidencial(?:es)?|informazioni contenute|vertrouwelijke?`);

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
const FIRST_PERSON = anyOf('i|me|until');

/** A line break ends a sentence unless it looks like the wrapping of a long line. */
const SENTENCE_END =
  /(?<=[.!?] )|(?<=[.!?]\n)|(?<=^.{0,45}\n)|(?<=\n)(?=This |The |If |Any |Please |CONFIDENTIAL|DISCLAIMER|P\.?S)/m;

/** Works by sentence, so that a condition typed right above or below a footer does not go with it. */
export function withoutFooters(text: string): string {
  let belowOpening = false;
  return text
    .split(/\n{2,}/)
    .map((paragraph) => {
      if (POSTSCRIPT.test(paragraph)) return paragraph;
      let inFooter = false;
      const kept = paragraph.split(SENTENCE_END).filter((wrapped) => {
        const sentence = wrapped.replace(/\n/g, ' ');
        if ([ABOUT_REQUEST, OWN_CONDITION, AFTERTHOUGHT, POSTSCRIPT].some((own) => own.test(sentence))) return true;
        if (OPENS_FOOTER.test(sentence) || (belowOpening && LEGAL.test(sentence) && !FIRST_PERSON.test(sentence))) {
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
