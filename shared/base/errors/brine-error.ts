export type ErrorCode =
  /** Bad input of any kind: an argument, an option, a document, an operation on the wrong type. */
  | 'invalid'
  | 'not_found'
  /** Salt has this and Brine does not. */
  | 'unsupported'
  /** The input is past a documented limit. */
  | 'limit'
  | 'denied'
  /** The work was tried and did not succeed. */
  | 'failed'
  /** Something that the work depends on is not there at present; trying later may help. */
  | 'unavailable'

/** A failure that the user can act on. It is printed as its message alone; any other error is a bug and shows its stack. */
export class BrineError extends Error {
  override name = 'BrineError'

  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options)
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error)
}

/** Whether `error` came from the system (or a native library), with one of `codes` if any are given. */
export function isSystemError(error: unknown, ...codes: string[]): error is NodeJS.ErrnoException {
  if (!(error instanceof Error) || error instanceof BrineError || !('code' in error)) return false
  return codes.length === 0 ? 'errno' in error : codes.includes(String(error.code))
}

/** Whether `error` is a BrineError with one of `codes`. */
export function hasCode(error: unknown, ...codes: ErrorCode[]): error is BrineError {
  return error instanceof BrineError && codes.includes(error.code)
}

/** Whether the user can act on `error`. Any other error is a bug. */
export function isExpected(error: unknown): error is Error {
  return error instanceof BrineError || isSystemError(error)
}

/** Such as `EACCES: permission denied`, without the call and the path that Node adds. */
export function systemReason(error: NodeJS.ErrnoException): string {
  return error.message.split(',', 1)[0] ?? ''
}

/** The text to show for any error: a stack only where the error is a bug. */
export function describeError(error: unknown): string {
  if (isExpected(error)) return error.message
  return error instanceof Error ? (error.stack ?? error.message) : String(error)
}

/** Resolves to undefined where the file that `operation` works on does not exist. */
export async function unlessMissing<T>(operation: Promise<T>): Promise<T | undefined> {
  try {
    return await operation
  } catch (error) {
    if (isSystemError(error, 'ENOENT', 'ENOTDIR')) return undefined
    throw error
  }
}

/** Resolves to `fallback` where `operation` fails with a system error. */
export async function fallBackOnSystemError<T>(operation: Promise<T>, fallback: T): Promise<T> {
  try {
    return await operation
  } catch (error) {
    if (isSystemError(error)) return fallback
    throw error
  }
}

/** Undefined where `action` fails with a system error, which must have one of `codes` if any are given. */
export function unlessSystemError<T>(action: () => T, ...codes: string[]): T | undefined {
  try {
    return action()
  } catch (error) {
    if (isSystemError(error, ...codes)) return undefined
    throw error
  }
}

/** Undefined where the path that `look` works on leads nowhere: it is missing, too long, or a loop of links. */
export function ifPresent<T>(look: () => T): T | undefined {
  return unlessSystemError(look, 'ENOENT', 'ENOTDIR', 'ELOOP', 'ENAMETOOLONG')
}

/** Undefined where `parse` refuses its input. */
export function unlessRefused<T>(parse: () => T): T | undefined {
  try {
    return parse()
  } catch (error) {
    if (error instanceof BrineError) return undefined
    throw error
  }
}
