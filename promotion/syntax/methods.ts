/** Methods whose arguments choose among what the receiver holds, and add nothing to it. */
export const CHOOSES = /^(filter|sort|toSorted|slice|flat|at|get)$/;
/** Methods whose result is made by their callback alone. */
export const MAPS = /^(map|flatMap|then)$/;
/** Methods whose callback's second parameter is a position. */
export const NUMBERS_ITEMS = /^(map|flatMap|filter|find|some|every|forEach)$/;
/** Methods that put their arguments into their receiver. */
export const STORES = /^(push|unshift|splice|fill|add|set)$/;
/** Methods that call the function that they are given, and do nothing else with it. */
export const CALLS_BACK =
  /^(map|flatMap|filter|forEach|find(Last)?(Index)?|some|every|reduce(Right)?|sort|toSorted|then|catch|finally|from|groupBy)$/;
