const NAMES = `
  Object Function Array Number Boolean String Symbol BigInt Date RegExp Math JSON Reflect Proxy Promise Iterator
  Map Set WeakMap WeakSet DisposableStack AsyncDisposableStack
  Error EvalError RangeError ReferenceError SyntaxError TypeError URIError AggregateError SuppressedError DOMException
  ArrayBuffer SharedArrayBuffer DataView Int8Array Uint8Array Uint8ClampedArray Int16Array Uint16Array Int32Array
  Uint32Array BigInt64Array BigUint64Array Float16Array Float32Array Float64Array InternalError
  Infinity NaN undefined globalThis eval parseInt parseFloat isNaN isFinite
  decodeURI decodeURIComponent encodeURI encodeURIComponent escape unescape
  atob btoa TextEncoder TextDecoder structuredClone queueMicrotask performance`;

/** The globals of the sandbox's engine. A test compares them with the real ones. */
export const BUILT_INS: ReadonlySet<string> = new Set(NAMES.trim().split(/\s+/));
