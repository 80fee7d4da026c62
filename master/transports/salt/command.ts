import type * as z from 'zod'
import type { MaybePromise } from '../../../shared/base/async/maybe-promise.ts'
import type { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { Sender } from './services.ts'
import { readFields } from './wire/fields.ts'

export type LaneName = 'signIn' | 'job' | 'return' | 'event' | 'file' | 'pillar'

/** A request whose sender has been proved. */
export interface Request {
  /** The same object for all requests of one minion on one connection. */
  readonly sender: Sender
  readonly nonce: string
}

export interface Traits {
  readonly lane: LaneName | ((bytes: number) => LaneName)
  /** It stores something: it is carried out even if the minion has stopped waiting, and is not answered if that fails. */
  readonly writes?: true
  /** The reply is encrypted to the minion's public key, and signed. */
  readonly confidential?: true
}

export interface Command extends Traits {
  /** Checks the load, and gives the work to do. */
  prepare(load: Dict, name: string): (request: Request) => MaybePromise<Value>
}

export function command<S extends z.ZodObject>(
  traits: Traits,
  schema: S,
  answer: (load: z.output<S>, request: Request) => MaybePromise<Value>,
): Command {
  return {
    ...traits,
    prepare(load, name) {
      const fields = readFields(schema, load, `${name} request`)
      return (request) => answer(fields, request)
    },
  }
}
