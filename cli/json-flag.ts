import { CountersignError, messageOf } from '../core/errors.ts';

/** The operation that takes the value checks its shape. */
export function parseJsonFlag(flag: string, text: string | undefined): ReturnType<typeof JSON.parse> {
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch (error) {
    throw new CountersignError('invalid', `${flag} is not JSON: ${messageOf(error)}.`);
  }
}
