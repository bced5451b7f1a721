import type { ErrorCode } from '../core/errors.ts';

/** The HTTP status of an operation's error, on pages and in the API. */
export const ERROR_STATUS = {
  config: 500,
  invalid: 400,
  not_found: 404,
  refused: 409,
  unavailable: 503,
} as const satisfies Record<ErrorCode, number>;
