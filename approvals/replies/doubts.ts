/** Whole words in any script, which `\b` cannot do. Alternatives are separated by a bar or a line break. */
export function anyOf(alternatives: string, flags = ''): RegExp {
  const pattern = alternatives.trim().replace(/\n\s*/g, '|');
  return new RegExp(`(?<![\\p{L}\\p{N}])(?:${pattern})(?![\\p{L}\\p{N}])`, `iu${flags}`);
}

/** One spelling for what looks the same: widths, apostrophes, invisible characters and runs of spaces. */
export function plain(text: string): string {
  // In pieces, because sorting a long run of accents takes quadratic time, and matching megabytes in one loop
  // can overflow the pattern engine's stack.
  return text
    .replace(/[^\n]{1,500}/gu, (piece) => piece.normalize('NFKC'))
    .replace(/\p{Cf}|\uFE0F/gu, '')
    .replace(/[‘’ʼ`]/g, "'")
    .replace(/\r\n?/g, '\n')
    .replace(/[^\S\n]{1,500}/g, ' ')
    .replace(/ {2,}/g, ' ');
}

export const QUESTION = /[?¿؟‽❓❔]/u;

export const CONDITION = anyOf(`
  if|unless|but|however|though|although|only|provided|providing|assuming|as long as|so long as|subject to
  exc?ept\\p{L}{0,4}|exlud\\p{L}{1,3}|exclud\\p{L}{1,3}|apart from|aside from|other than|save for|the rest|the others?
  condition\\p{L}{0,4}|contingent|depend\\p{L}{0,3}|pending|until|till|otherwise|maybe|perhaps|not yet|not sure
  aber|nur|wenn|falls|sofern|außer|ausser|mais|sauf|seulement|si|pero|salvo|excepto|solo|sólo|tranne|exceto
  maar|behalve|alleen|tenzij|mits|но|если|кроме|только`);

const NEGATION = anyOf(`
  no|not|never|none|nope|nah|neither|nor|cannot|\\p{L}{2,6}n't|dont|cant|wont|didnt|doesnt|isnt|shouldnt
  nicht|nein|keine?|pas|niet|nee|não|не|нет`);

export const FAULT = anyOf(`
  wrong|incorrect|mistaken?|errors?|duplicates?|duplicated|twice|already (?:been )?paid|paid already|disputed?
  fraud\\p{L}{0,5}|suspicious|too (?:high|much|low|early)`);

const REFUSAL = anyOf(`
  reject\\p{L}{0,3}|den(?:y|ied)|declin\\p{L}{1,3}|refus\\p{L}{1,3}|(?:dis|un)approv\\p{L}{1,3}|disallow\\p{L}{0,2}
  cancel\\p{L}{0,4}|stop|abort|revoke\\p{L}?|withdraw\\p{L}?|retract\\p{L}{0,2}|undo|void|veto|ignore|disregard
  scratch that|take (?:that|it) back|changed my mind|second thoughts?|nevermind|actually|oops|correction|kidding`);

const DELAY = anyOf(`
  wait\\p{L}{0,3}|await\\p{L}{0,3}|hold|holding|withhold|hang on|pause|delay\\p{L}{0,3}|postpone\\p{L}?|defer\\p{L}{0,3}
  once|when|whenever|after|before|as soon as|upon|later|tomorrow|next (?:week|month|year|quarter|\\p{L}{3,6}day)
  (?:pay|send|release|transfer)(?: \\p{L}{1,10}){0,2} (?:on|in|from)|on (?:receipt|delivery)|for now
  in principle|provisional\\p{L}{0,2}|tentative\\p{L}{0,2}|probably|unsure|i think|i guess
  (?:will|i'll|we'll|let me|going to) (?:\\p{L}{1,6} ){0,2}(?:look|check|review|think|see|ask|get back|revert|decide|approve|confirm)
  make sure|ensure|verify|double.check|check (?:with|that|the|whether)|please (?:check|confirm|ask)|confirm with|ask
  needs?(?! anything)|must|should|has to|have to|requires?|out of (?:the )?office|on (?:leave|vacation|holiday)`);

const PART = anyOf(`
  without|minus|less|skip\\p{L}{0,4}|omit\\p{L}{0,4}|remove|drop|strike|struck|leave|(?:take|keep)(?: \\S{1,20}){1,4} out
  just|first|second|third|last (?:one|two|line|item)|half|partial\\p{L}{0,2}|partly|up to|at most|max|maximum|cap|capped
  instead|rather|reduce\\p{L}?|deduct|lower|change|amend|adjust|make it|(?:new|other|different) (?:account|iban|bank)
  (?:the|this|that) (?:\\S{1,30} ){0,3}ones?|(?:lines?|items?|rows?) ?#?\\d{1,6}|(?:pay|approve) \\p{Sc}?\\d[\\d,.]{0,15}
  excl|w/o|subj\\.? to|unpaid|stays? out|below|inline|in red|my (?:comments|notes|changes)`);

/** A question that was typed without its mark. */
const ASKING =
  /(?:^|[.!,;] )(?:(?:can|could|would|will|did|do|does|is|are|was|were|has|have|shall) (?:you|we|i|it|this|that|these|they|there|the|someone|anyone)|why|who|what|which|where|how)\b/im;

/** Line numbers or an amount standing alone, a refusing emoji, or a note left by the HTML reader. */
const SIGN =
  /^[ (*-]{0,4}(?:and |& |#|\p{Sc})?\d{1,3}(?:(?:[,.&–-]| |and|to|#){1,6}\d{1,3}){0,50}[ .)]{0,3}$|[👎❌❎✖🚫⛔🛑✋🤔]|\[(?:hidden|struck out|in the quote):/imu;

const HARMLESS = anyOf(
  `
  no (?:problems?|issues?|concerns?|objections?|worries|comments?|questions?)
  (?:sorry|apologies) for the (?:delay|wait)|(?:excuse|pardon) (?:any |the )?(?:typos|brevity)(?: (?:and|or) (?:errors|mistakes))?
  (?:let me know|call me|shout|reach out) if (?:you (?:have|need)|there are) (?:any(?:thing)?)(?: (?:else|more|further|other))?(?: (?:questions|help))?
  (?:if|should) you have any (?:further )?questions|(?:do not|don't) hesitate
  (?:invoice|order|po|company|registration|reg|vat|tel|phone|fax|mobile|charity|licen[cs]e)\\.? no|not-for-profit`,
  'g',
);

/** Links hold question marks and addresses hold words, such as no-reply, that nobody is saying. */
export function spoken(text: string): string {
  return text
    .replace(/(?:https?:\/\/|mailto:|www\.)[^\s<>]*[^\s<>?.,]|(?<![\w.+-])[\w.+-]{1,80}@[\w.-]{1,200}/gi, 'link')
    .replace(/_/g, ' ')
    .replace(HARMLESS, 'fine');
}

/** Whether these words, written beside an approval, might limit it or take it back. */
export function raisesDoubt(text: string): boolean {
  const said = spoken(text);
  const unwrapped = said.replace(/\s+/g, ' ');
  return (
    [QUESTION, ASKING, SIGN].some((doubt) => doubt.test(said)) ||
    [CONDITION, NEGATION, FAULT, REFUSAL, DELAY, PART].some((doubt) => doubt.test(unwrapped))
  );
}

/** Striking something out, in words that no slogan or legal footer has. */
export const OBJECTION = anyOf(`
  (?:leave|keep|take)(?: \\S{1,20}){0,3} out(?! of (?:the )?(?:office|reach))|stays? out|skip|excl|w/o|(?:do not|don't) pay
  (?:is|are|was|were|looks?) (?:an? )?(?:duplicates?|wrong|incorrect|disputed|already paid)`);

export const POSTSCRIPT = /^[ (*]{0,3}(?:p\.? ?){1,2}s\b|^(?:n\.?b|btw|edit|update)\b/i;

/** How a sentence begins when it amends what came before. */
export const AFTERTHOUGHT =
  /^\[in the quote:|^[ (*-]{0,3}(?:oh,? |and |please )?(?:except|excluding|but|unless|provided|as long as|only (?:if|pay|the|lines?|after|when|\d+)|actually|wait|hold|skip|not (?:this|that|the|lines?|\d+)|(?:do not|don't) (?:pay|approve)|on second thoughts?)\b/i;
