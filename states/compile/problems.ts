import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { describeAt, SourceError, type SourceLocation } from '../../shared/base/errors/source-error.ts'
import type { Value } from '../../shared/data/values/value.ts'

/** Where something, or the entry at `keys` inside it, was written. Data that came from no file has no location. */
export type Locate = (...keys: Value[]) => SourceLocation | undefined

export const nowhere: Locate = () => undefined

/** What a requisite or an `extend` names. `module` is a state module, `sls`, or `id` for any module. */
export interface Reference {
  readonly module: string
  readonly name: string
}

export function matchesNothing(requisite: string, { module, name }: Reference): string {
  return `'${requisite}' matches no state with '${module === 'id' ? '' : `${module}: `}${name}'.`
}

export interface Problem {
  readonly reason: string
  readonly location?: SourceLocation
  readonly chain?: readonly SourceLocation[]
  /** Set where the fault is that this state was not found, which another SLS could put right. */
  readonly missing?: Reference
}

export function describeProblem({ reason, location, chain }: Problem): string {
  return location === undefined ? reason : describeAt(reason, location, chain)
}

/** Collects faults, so that one pass reports them all. */
export class Problems {
  /** These stop a run before it starts. */
  readonly errors: Problem[] = []
  /** What Salt passes over in silence, though it can hardly be meant. Only `state.lint` shows these. */
  readonly warnings: Problem[] = []

  error(reason: string, location?: SourceLocation, missing?: Reference): void {
    this.errors.push({ reason, location, missing })
  }

  warning(reason: string, location?: SourceLocation, missing?: Reference): void {
    this.warnings.push({ reason, location, missing })
  }

  /** Records an error that the user can act on, and lets a bug go on its way. */
  caught(error: unknown, location?: SourceLocation): void {
    if (error instanceof SourceError)
      this.errors.push({ reason: error.reason, location: error.location, chain: error.chain })
    else if (error instanceof BrineError) this.error(error.message, location)
    else throw error
  }

  throwIfAny(): void {
    if (this.errors.length > 0) throw new RunRefused([...new Set(this.errors.map(describeProblem))])
  }
}

/** Salt's exit codes for state runs. */
export const RETCODE = { compile: 1, failedState: 2, pillar: 5 } as const

/** No state ran. A `state.*` function returns these messages as a list, as Salt's do. */
export class RunRefused extends BrineError {
  override name = 'RunRefused'

  constructor(
    readonly messages: string[],
    readonly retcode: number = RETCODE.compile,
  ) {
    super('invalid', messages.join('\n'))
  }
}
