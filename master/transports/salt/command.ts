import type * as z from 'zod'
import type { MaybePromise } from '../../../shared/base/async/maybe-promise.ts'
import type { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { Recipient } from './thread-tasks.ts'
import type { Sender } from './trees.ts'
import { readFields } from './wire/fields.ts'

export type LaneName = 'signIn' | 'job' | 'return' | 'event' | 'peer' | 'file' | 'pillar'

/** A request whose sender has been proved. */
export interface Request {
  readonly sender: Sender
  readonly nonce: string
  readonly recipient: Recipient
}

/** An answer that a thread has prepared: a packed value, or a whole reply that is encrypted already. */
export class Prepared {
  constructor(
    readonly form: 'packed' | 'reply',
    readonly bytes: Uint8Array,
  ) {}
}

export interface Traits {
  readonly lane: LaneName | ((bytes: number) => LaneName)
  /** It stores something: it is carried out even if the minion has stopped waiting, and is not answered if that fails. */
  readonly writes?: true
  /** The minion takes only a reply that is encrypted to its public key, and signed. */
  readonly confidential?: true
}

export interface Command extends Traits {
  /** Checks the load, and gives the work to do. */
  prepare(load: Dict, name: string): (request: Request) => MaybePromise<Value | Prepared>
}

export function command<S extends z.ZodObject>(
  traits: Traits,
  schema: S,
  answer: (load: z.output<S>, request: Request) => MaybePromise<Value | Prepared>,
): Command {
  return {
    ...traits,
    prepare(load, name) {
      const fields = readFields(schema, load, `${name} request`)
      return (request) => answer(fields, request)
    },
  }
}
