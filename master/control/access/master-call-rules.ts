// Who may call a runner or a wheel function.

import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { type Call, decodeArguments } from '../../../shared/protocol/job.ts'
import { masterFunctionOf } from '../../core/jobs/master-jobs.ts'
import type { KeyRecord } from '../../core/store.ts'
import type { Rules } from './guard.ts'
import { bareCall, type MasterCallKind, type Permissions } from './permissions.ts'

/** These manage accounts, or use the store and the master's files and SSH keys themselves, where no permission is checked. */
const LOCAL_RUNNERS = /^(api\.|store\.|migrate\.|cluster\.recover$|manage\.bootstrap$)/

const KEY_MOVES = { accepted: 'key.accept', rejected: 'key.reject', deleted: 'key.delete', pending: undefined }
const KEY_FUNCTIONS = ['key.finger', 'key.print', 'key.accept', 'key.reject', 'key.delete']

/** Whether a runner needs a terminal or a stopped master, and so cannot be one of the master's jobs. */
export function needsCommandLine(fun: string): boolean {
  return LOCAL_RUNNERS.test(fun) || fun === 'state.event'
}

/** For a runner that a restricted user has set going, whether by name or from within another. */
export function refuseLocalRunner(fun: string): void {
  if (LOCAL_RUNNERS.test(fun))
    throw new BrineError('denied', `${fun} can be run only on a master, with brine-run, by the master's user`)
  if (fun === 'state.event') throw new BrineError('unsupported', 'for events, use GET /events')
}

/** Throws unless the user may make this call. */
export function authorizeMasterCall(kind: MasterCallKind, call: Call, user: string, permissions: Permissions): void {
  const { fun } = call
  if (!(kind === 'wheel' ? allowsEachMatch(call, permissions) : permissions.mayCall(kind, call)))
    throw new BrineError(
      'denied',
      `${permissions.option} does not let ${user} call the ${kind} function ${JSON.stringify(fun)}, or not with these arguments`,
    )
  if (kind === 'runner') refuseLocalRunner(fun)
}

/** Each wildcard between the commas of `match` must be granted, or a grant of `web.*` would let in `web1,*`. */
function allowsEachMatch({ fun, positional: given, named: keywords }: Call, permissions: Permissions): boolean {
  const [positional, named] = [[...given], keywords.copy()]
  const match = given[0] ?? keywords.get('match')
  if (typeof match !== 'string') return permissions.mayCall('wheel', { fun, positional, named })
  return match.split(',').every((each) => {
    if (given.length > 0) positional[0] = each
    else named.set('match', each)
    return permissions.mayCall('wheel', { fun, positional, named })
  })
}

/**
 * What `brine-run` and `brine-key` ask for a restricted user. Their process is that user's own, and can be trusted with
 * nothing: a runner becomes one of the master's jobs, and each key is held to the wheel function that does the same.
 */
export function masterCallRules(user: string, permissions: Permissions): Rules {
  /** A grant may give `match` by its place or by its name. */
  const mayActOn = (fun: string, { id }: KeyRecord, more = new Dict()): boolean =>
    permissions.mayCall('wheel', { fun, positional: [id], named: more }) ||
    permissions.mayCall('wheel', { fun, positional: [], named: more.copy().set('match', id) })
  const refusal = (what: string): BrineError =>
    new BrineError('denied', `${permissions.option} does not let ${user} ${what}`)

  return {
    async submitToMaster({ fun, args, cause }) {
      const { kind, name } = masterFunctionOf(fun)
      authorizeMasterCall(kind, { ...decodeArguments(args), fun: name }, user, permissions)
      // A job has the master's rights, and its result is kept. These have only their caller's, or give a private key.
      if (kind === 'wheel' || name.startsWith('jobs.')) throw refusal(`run ${name} in the background`)
      // A debug log holds rendered files.
      return { question: { fun, args, cause: { logLevel: 'warning', announced: cause?.announced } } }
    },

    async keys(question) {
      if (permissions.mayCall('wheel', bareCall('key.list_all'))) return { question }
      if (!permissions.reachesMaster) throw refusal('call key.list_all')
      return {
        question,
        async narrow(listing) {
          const keys = listing.keys.filter((key) => KEY_FUNCTIONS.some((fun) => mayActOn(fun, key)))
          if (keys.length === 0) throw refusal('call key.list_all, or act on any key that there is')
          return { ...listing, keys }
        },
      }
    },

    async moveKeys(question) {
      const fun = KEY_MOVES[question.to]
      if (fun === undefined) throw refusal('make a key pending')
      for (const key of question.keys) {
        const isUsual = question.to === 'deleted' || key.state === 'pending'
        if (!mayActOn(fun, key, isUsual ? new Dict() : Dict.of({ [`include_${key.state}`]: true })))
          throw refusal(`call ${fun} on the ${key.state} key of ${key.id}`)
      }
      return { question }
    },
  }
}
