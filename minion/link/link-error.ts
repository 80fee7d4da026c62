import { BrineError } from '../../shared/base/errors/brine-error.ts'

type LinkFault =
  /** The master said nothing for as long as the request allowed. */
  | 'deadline'
  /** The connection was refused, or has ended. */
  | 'closed'
  /** The master does not know this session: it restarted, or the key was deleted. */
  | 'noSession'
  | 'busy'
  /** The caller no longer wants the answer. */
  | 'cancelled'

/** A request that got no answer. What the master answered with an error is a plain BrineError. */
export class LinkError extends BrineError {
  override name = 'LinkError'

  constructor(
    readonly fault: LinkFault,
    message: string,
    /** For `busy`: the least that the master asks us to wait. */
    readonly retryMs = 0,
  ) {
    super('unavailable', message)
  }
}

/**
 * The one rule for throwing a connection away and dialling afresh. A master that is merely slow says "still working"
 * or "busy", so silence means a broken link. Redialling for any other error would add sign-ins to a master's load.
 */
export function shouldEvict(error: unknown): error is LinkError {
  return error instanceof LinkError && error.fault !== 'busy' && error.fault !== 'cancelled'
}
