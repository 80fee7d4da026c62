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

/** The text to show for any error: a stack only where the error is a bug. */
export function describeError(error: unknown): string {
  const expected = error instanceof BrineError || isSystemError(error)
  return !expected && error instanceof Error ? (error.stack ?? error.message) : messageOf(error)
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
