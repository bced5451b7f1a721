import { raisesDoubt } from './doubts.ts';

export const THANKS = `(?:many )?thanks(?: a lot| so much| very much| all| again| team)?|thank you(?: very much| so much)?|thx|cheers|please|vielen dank|danke(?: schön)?|merci(?: beaucoup)?|(?:muchas )?gracias|grazie|obrigad[oa]|bedankt|спасибо`;

export const HELLO = `hi|hello|hey|dear|greetings|(?:good )?(?:morning|afternoon|evening)|hallo|guten (?:tag|morgen)|bonjour|salut|hola|buenos días|ciao|buongiorno|olá|hoi|hej|здравствуйте|привет`;

const GREETING = new RegExp(
  `^(?:(?:${HELLO}|${THANKS})(?:,? [\\p{L}.'-]{1,30}){0,3} ?[,.!:]{0,3}|\\p{L}{1,30},)$`,
  'iu',
);

const SIGN_OFF = new RegExp(
  `^(?:${THANKS}|(?:thanks (?:and|&) )?(?:with )?(?:best |kind |warm |kindest )?regards|best(?: wishes)?|all the best|br|rgds|(?:yours )?sincerely|yours(?: faithfully| truly)?|(?:mit )?(?:freundlichen?|viele|beste) grü(?:ß|ss)en?|gru(?:ß|ss)|(?:bien )?cordialement|saludos|cordiali saluti|met vriendelijke groet(?:en)?) ?[,.!]{0,3}$`,
  'iu',
);

export function isGreeting(line: string): boolean {
  return GREETING.test(line) && !raisesDoubt(line);
}

export function isSignOff(line: string): boolean {
  return SIGN_OFF.test(line);
}
