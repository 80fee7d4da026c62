import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { anything, oneOrMore, readAs, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { Call } from '../../../shared/protocol/job.ts'
import {
  type Grant,
  type Matcher,
  nameMatcher,
  readFunction,
  readGrants,
  soleEntry,
  wholeMatcher,
  within,
} from './grants.ts'

type PermissionOption = 'publisher_acl' | 'external_auth'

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

export function bareCall(fun: string): Call {
  return { fun, positional: [], named: new Dict() }
}

/** What one user may do. */
export class Permissions {
  readonly written: readonly Value[]
  /** Functions on minions. */
  readonly grants: readonly Grant[]
  /** May see every minion, job and event, whatever they may run. */
  readonly observes: boolean

  constructor(
    readonly option: PermissionOption,
    private readonly items: readonly Item[],
    /** Those of the user's groups that have a part in this. */
    readonly groups: readonly string[],
  ) {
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

  /** Whether any runner or wheel function may be granted. */
  get reachesMaster(): boolean {
    return this.items.some(({ allows }) => allows !== undefined)
  }

  mayCall(kind: MasterCallKind, call: Call): boolean {
    return this.items.some(({ allows }) => allows?.(kind, call))
  }

  /** `path` is what follows `/hook/`. */
  mayFireHook(path: string): boolean {
    return this.items.some(({ allowsHook }) => allowsHook?.(path))
  }
}

interface Matching {
  /** Whether `*` is also for those whom another entry names. A group never counts as naming them. */
  readonly permissive: boolean
  /** How a user is written. By default: a name, a wildcard or a regular expression. */
  readonly matcher?: (pattern: string) => Matcher
}

/** The lists of an option, by user and by group (`sre%`). Throws for whatever cannot be understood. */
export class PermissionTable {
  /** As they were written: names, wildcards or regular expressions. */
  readonly userPatterns: readonly string[]
  /** Without their `%`. */
  readonly groups: readonly string[]
  readonly #entries: readonly { readonly key: string; readonly isFor?: Matcher; readonly items: readonly Item[] }[]

  constructor(
    private readonly option: PermissionOption,
    lists: ReadonlyMap<string, readonly Value[]>,
    nodegroups: Dict,
    private readonly matching: Matching,
  ) {
    const keys = [...lists.keys()]
    this.userPatterns = keys.filter((key) => !key.endsWith('%'))
    this.groups = keys.filter((key) => key.endsWith('%')).map((key) => key.slice(0, -1))
    const { matcher = nameMatcher } = matching
    this.#entries = Array.from(lists, ([key, list]) =>
      within(`option '${option}', under '${key}'`, () => ({
        key,
        isFor: key.endsWith('%') ? undefined : matcher(key),
        items: list.map((item) => readItem(item, nodegroups)),
      })),
    )
  }

  permissionsOf(name: string, memberOf: readonly string[]): Permissions {
    const groups = this.groups.filter((group) => memberOf.includes(group))
    const matching = this.#entries.filter(({ key, isFor }) => isFor?.(name) ?? groups.includes(key.slice(0, -1)))
    const isNamed = !this.matching.permissive && matching.some(({ key, isFor }) => isFor !== undefined && key !== '*')
    const items = matching.flatMap(({ key, items }) => (isNamed && key === '*' ? [] : items))
    return new Permissions(this.option, items, groups)
  }
}

/** Work that outlasts the check which let it begin must end when there is one. */
export function lostGroup(before: readonly string[], now: readonly string[]): string | undefined {
  return before.find((group) => !now.includes(group))
}

function readItem(written: Value, nodegroups: Dict): Item {
  const [head, listed] = written instanceof Dict ? soleEntry(written, 'a target') : [written, '.*']
  if (typeof head === 'string' && head.startsWith('ldap('))
    throw new BrineError('unsupported', `'${head}' is not supported: name the minions by a target or a nodegroup`)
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
