import * as z from 'zod'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { Arguments, Call } from '../../../shared/protocol/job.ts'
import { isJid } from '../../../shared/protocol/names.ts'
import type { SaltReturn } from './services.ts'
import { VALUE } from './wire/fields.ts'

export interface SaltJob extends Call {
  readonly jid: string
  readonly user: string
}

const NAMED_MARK = '__kwarg__'
/** A minion takes text of this form for a named argument, and nothing can quote it. */
const LOOKS_NAMED = /^([\p{L}_][\p{L}\p{N}_.-]*)=(?!=)[^\n]*\n?$/u

/** Salt's list of arguments, which ends with the named ones. Throws if a minion would read it as another call. */
export function toSaltArguments({ positional, named }: Arguments): Value[] {
  for (const [index, argument] of positional.entries()) {
    const name = typeof argument === 'string' ? LOOKS_NAMED.exec(argument)?.[1] : undefined
    if (name === undefined && !isNamed(argument)) continue
    throw new BrineError(
      'unsupported',
      `a Salt minion would take argument ${index + 1} for a named one. Pass it by its parameter's name`,
    )
  }
  return named.size === 0 ? [...positional] : [...positional, named.copy().set(NAMED_MARK, true)]
}

/** The load of a job's publication to one minion. */
export function toPublication(job: SaltJob, id: string, serial: number): Dict {
  const { fun, jid, user } = job
  return Dict.of({ fun, arg: toSaltArguments(job), tgt: [id], tgt_type: 'list', jid, ret: '', user, serial })
}

export const RETURN = z.object({
  jid: z.string().max(64),
  fun: z.string().max(1024),
  fun_args: z.array(VALUE).default([]),
  return: VALUE.default(null),
  // A module can put anything in these, and its result is still worth having.
  retcode: z.int().optional().catch(1),
  success: z.boolean().optional().catch(undefined),
  schedule: z.string().max(1024).optional().catch(undefined),
  out: z.string().max(64).optional().catch(undefined),
})

export function fromSaltReturn(load: z.output<typeof RETURN>): SaltReturn {
  // The scheduler says `success` of any function that did not raise, and salt-call does not say it at all.
  const retcode = load.retcode || (load.success === false ? 1 : 0)
  return {
    jid: load.schedule === undefined && isJid(load.jid) ? load.jid : undefined,
    call: { fun: load.fun, ...fromSaltArguments(load.fun_args) },
    value: load.return,
    retcode,
    success: retcode === 0,
    schedule: load.schedule,
    outputter: load.out,
  }
}

function fromSaltArguments(list: readonly Value[]): Arguments {
  const named = new Dict(list.filter(isNamed).flatMap((dict) => [...dict]))
  named.delete(NAMED_MARK)
  return { positional: list.filter((argument) => !isNamed(argument)), named }
}

function isNamed(argument: Value): argument is Dict {
  return argument instanceof Dict && argument.get(NAMED_MARK) === true
}
