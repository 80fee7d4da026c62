import { hasCode } from '../../shared/base/errors/brine-error.ts'
import type { Plain } from '../../shared/data/values/convert.ts'
import type { Host } from './state.ts'

/** How a state ended, in Salt's terms. A null result is a change that a dry run would make. */
export interface Outcome {
  readonly result: boolean | null
  readonly comment: string
  readonly changes?: Plain
  readonly warnings?: readonly string[]
  /** Set by a state that is neither built in nor the tree's, such as `Salt 3006.29`. */
  readonly ranIn?: string
}

/** What `apply` did. Left out, `changes` are those that were predicted. */
export interface Applied {
  readonly comment: string
  readonly changes?: Plain
  readonly failed?: boolean
}

export interface Change {
  /** What a dry run says, such as "The file /etc/motd is set to be changed". */
  readonly comment: string
  /** What a dry run reports. Never empty: it is what makes `watch` and `onchanges` predictable. */
  readonly changes: Plain
  /**
   * Works out `changes` more exactly, where that is too slow for a real run, as asking a package manager is. If it fails
   * or finds nothing, `changes` stands.
   */
  predict?(): Promise<Plain>
  apply(host: Host): Promise<Applied>
}

export type Plan =
  | { readonly kind: 'converged' | 'refused'; readonly comment: string }
  | {
      readonly kind: 'blocked'
      readonly comment: string
      readonly changes?: Plain
      /** Gives a real run's report of the failure, and may save evidence for it, such as the rejects of a patch. */
      explain?(host: Host): Promise<Applied>
    }
  | ({ readonly kind: 'change' } & Change)

/** The host is as the state wants it. */
export function converged(comment: string): Plan {
  return { kind: 'converged', comment }
}

/** The state cannot succeed as written, in a dry run or a real one. */
export function refused(comment: string): Plan {
  return { kind: 'refused', comment }
}

/**
 * The state needs something that the host lacks: a parent folder, a user, a package, a path with nothing in the way. A
 * real run fails. So does a dry run, unless an earlier state has a change pending that might supply it; then it says
 * that it cannot know, and reports `changes`: what the state expects to change once it has what it lacks.
 */
export function blocked(comment: string, changes?: Plain): Plan {
  return { kind: 'blocked', comment, changes }
}

export function change(details: Change): Plan {
  return { kind: 'change', ...details }
}

export interface WriteReport {
  /** What a dry run says. */
  readonly comment: string
  /** What a real run says. */
  readonly done: string
  readonly changes: Plain
}

/** A change that is known in full beforehand. */
export function planWrite({ comment, done, changes }: WriteReport, write: (host: Host) => Promise<unknown>): Plan {
  return change({ comment, changes, apply: (host) => write(host).then(() => ({ comment: done })) })
}

/** An earlier state may be about to install the program or start the server that planning could not reach. */
export async function whenReachable(plan: () => Promise<Plan>): Promise<Plan> {
  try {
    return await plan()
  } catch (error) {
    if (hasCode(error, 'unavailable', 'not_found')) return blocked(error.message)
    throw error
  }
}
