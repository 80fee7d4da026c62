import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { anything, mapOf, oneOrMore, readAs, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { Call } from '../../../shared/protocol/job.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { MasterOptions } from '../../core/config.ts'
import { type Grant, nameMatcher, readFunction, readGrants, soleEntry, wholeMatcher, within } from './acl.ts'

/** The one back end: the accounts that `brine-run` keeps in the store. */
export const EAUTH = 'brine'

/** The kinds of function that run on the master. */
export type MasterCallKind = 'runner' | 'wheel'

/** One item of a user's list. */
interface Item {
  readonly written: Value
  readonly grants?: readonly Grant[]
  allows?(kind: MasterCallKind, call: Call): boolean
  allowsHook?(path: string): boolean
}

const OBSERVE = '@observe'
const HOOK = '@hook'
const HISTORY_RUNNERS = ['jobs.list_jobs', 'jobs.list_job', 'jobs.lookup_jid']
/** These manage accounts, or open the store and the master's files themselves, where no permission is checked. */
const LOCAL_RUNNERS = /^(api\.|store\.|migrate\.|cluster\.recover$)/

/** How jobs and events name a user of the API. No Unix account has a colon in its name. */
export function apiUser(name: string): string {
  return `api:${name}`
}

/** Undefined for any other user. */
export function apiNameOf(user: string): string | undefined {
  return user.startsWith(apiUser('')) ? user.slice(apiUser('').length) : undefined
}

/** Whether a runner needs a terminal or a stopped master, and so cannot be one of the master's jobs. */
export function needsCommandLine(fun: string): boolean {
  return LOCAL_RUNNERS.test(fun) || fun === 'state.event'
}

export function bareCall(fun: string): Call {
  return { fun, positional: [], named: new Dict() }
}

/** What one user of the API may do. */
export class Permissions {
  readonly written: readonly Value[]
  /** Functions on minions. */
  readonly grants: readonly Grant[]
  /** May see every minion, job and event, whatever they may run. */
  readonly observes: boolean

  constructor(private readonly items: readonly Item[]) {
    this.written = items.map(({ written }) => written)
    this.grants = items.flatMap(({ grants = [] }) => grants)
    this.observes = this.written.includes(OBSERVE)
  }

  get readsHistory(): boolean {
    return this.observes || HISTORY_RUNNERS.some((fun) => this.mayCall('runner', bareCall(fun)))
  }

  get readsHealth(): boolean {
    return this.observes || this.mayCall('runner', bareCall('doctor'))
  }

  mayCall(kind: MasterCallKind, call: Call): boolean {
    return this.items.some(({ allows }) => allows?.(kind, call))
  }

  /** `path` is what follows `/hook/`. */
  mayFireHook(path: string): boolean {
    return this.items.some(({ allowsHook }) => allowsHook?.(path))
  }
}

export type ExternalAuth = (name: string) => Permissions

/**
 * Reads `external_auth`, and throws for whatever cannot be understood. While the API is off the option grants nothing,
 * so a configuration that still serves salt-api can stay as it is.
 */
export function externalAuthOf(
  options: Pick<MasterOptions, 'api_port' | 'external_auth' | 'nodegroups'>,
): ExternalAuth {
  const backEnds = options.api_port === undefined ? new Dict() : options.external_auth
  const other = backEnds.keys().find((name) => name !== EAUTH)
  if (other !== undefined)
    throw new BrineError('unsupported', `option 'external_auth': ${unsupportedEauth(str(other))}`)
  const lists = readAs(mapOf(oneOrMore(anything)), backEnds.get(EAUTH) ?? new Dict(), `'${EAUTH}' in 'external_auth'`)
  const entries = Array.from(lists, ([users, list]) =>
    within(`option 'external_auth', under '${users}'`, () => {
      if (users.endsWith('%')) throw new BrineError('unsupported', 'groups are not supported; name the users')
      return { users, isFor: nameMatcher(users), items: list.map((item) => readItem(item, options.nodegroups)) }
    }),
  )
  return (name) => {
    const matching = entries.filter(({ isFor }) => isFor(name))
    // As in Salt, `*` is only for those whom no other entry names.
    const named = matching.filter(({ users }) => users !== '*')
    return new Permissions((named.length > 0 ? named : matching).flatMap(({ items }) => items))
  }
}

/** For start-up. */
export function checkExternalAuth(options: MasterOptions, log: Logger): void {
  externalAuthOf(options)
  if (options.api_port === undefined && options.external_auth.size > 0)
    log.warning("option 'external_auth' grants nothing: it is only for the API, and api_port is not set")
}

export function unsupportedEauth(name: string): string {
  return `the back end '${name}' is not supported; use '${EAUTH}', whose users are made with brine-run api.add_user`
}

function readItem(written: Value, nodegroups: Dict): Item {
  const [head, listed] = written instanceof Dict ? soleEntry(written, 'a target') : [written, '.*']
  if (typeof head !== 'string' || !head.startsWith('@')) return { written, grants: readGrants(written, nodegroups) }
  if (written === OBSERVE) return { written }
  if (head === HOOK) {
    const paths = readAs(oneOrMore(text), listed, `what follows '${HOOK}'`).map(wholeMatcher)
    return { written, allowsHook: (path) => paths.some((matches) => matches(path)) }
  }
  const word = head.slice(1)
  const allowed = readAs(oneOrMore(anything), listed, `what follows '${head}'`).map(readFunction)
  return {
    written,
    allows(kind, call) {
      // `@runner` is followed by whole names, and `@jobs` by names within that module.
      if (word === kind || word === `${kind}s`) return allowed.some((allows) => allows(call))
      const [module, ...rest] = call.fun.split('.')
      return module === word && allowed.some((allows) => allows({ ...call, fun: rest.join('.') }))
    },
  }
}

/** For a runner that a user of the API has set going, whether by name or from within another. */
export function refuseLocalRunner(fun: string): void {
  if (LOCAL_RUNNERS.test(fun))
    throw new BrineError('denied', `${fun} can be run only on a master, with brine-run, and not through the API`)
  if (fun === 'state.event') throw new BrineError('unsupported', 'for events, use GET /events')
}
