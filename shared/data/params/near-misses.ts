import { currentUser } from '../../base/current-user.ts'
import { BrineError } from '../../base/errors/brine-error.ts'
import { didYouMean, nearest } from '../../base/errors/suggest.ts'
import { isTruthy } from '../values/compare.ts'
import type { Dict } from '../values/dict.ts'
import { str } from '../values/repr.ts'
import type { Value } from '../values/value.ts'
import type { Signature } from './bind.ts'

/**
 * The arguments that limit whether, as whom, where or how openly something is done, each with what other tools call
 * it. To pass over one of these is to do more than was asked.
 */
const LIMITS: Readonly<Record<string, readonly string[]>> = {
  test: ['dry_run', 'dryrun', 'noop', 'check_mode'],
  runas: ['user', 'run_user', 'as_user', 'sudo_user', 'become_user', 'runas_user'],
  user: ['owner', 'chown', 'username'],
  group: ['chgrp'],
  mode: ['chmod', 'perms', 'permission', 'permissions', 'file_mode'],
  dir_mode: [],
  file_mode: [],
  umask: [],
  cwd: ['pwd', 'chdir', 'workdir', 'working_dir', 'working_directory'],
  timeout: [],
  onlyif: ['if', 'when'],
  unless: ['not_if', 'if_not'],
  creates: [],
  check_cmd: [],
  onchanges: [],
  onchanges_any: [],
  onchanges_in: [],
  onfail: ['onfailure', 'on_failure'],
  onfail_any: [],
  onfail_all: [],
  onfail_in: [],
  prereq: [],
  prereq_in: [],
  version: [],
  exclude_pat: ['exclude'],
  replace: [],
  show_changes: [],
  hide_output: [],
  batch: [],
  subset: [],
}

/** The limits for which True or False is a value. */
const SWITCHES = ['test', 'onlyif', 'unless', 'replace', 'show_changes', 'hide_output']
/** One letter from a limit, and never meant for it. */
const OTHER_WORDS = ['cmd', 'model', 'mask', 'text']

export interface NearMiss {
  readonly meant: string
  /** A `slip` is no word at all. A plural or another tool's name may be meant as it is written. */
  readonly kind: 'slip' | 'plural' | 'synonym'
}

/** The limit, among those that `applies` admits, that an unknown argument seems meant for, if ignoring it matters. */
export function nearMiss(word: string, value: Value, applies: (limit: string) => boolean): NearMiss | undefined {
  if (OTHER_WORDS.includes(word)) return undefined
  const limits = Object.keys(LIMITS).filter(applies)
  const named = limits.find((limit) => limit === word || LIMITS[limit]?.includes(word))
  const meant = named ?? nearest(word, limits)
  if (meant === undefined || !wouldMatter(meant, value)) return undefined
  if (named !== undefined) return { meant, kind: 'synonym' }
  return { meant, kind: word === `${meant}s` ? 'plural' : 'slip' }
}

function wouldMatter(limit: string, value: Value): boolean {
  if (limit === 'test') return isTruthy(value)
  if (typeof value === 'boolean') return SWITCHES.includes(limit)
  if (limit === 'runas' || limit === 'user') return value !== null && value !== currentUser()
  return value !== null
}

/** Whether a word stands within a template's Jinja tags, or anywhere in one that is written in Python. */
export function mentions(template: string, word: string): boolean {
  const tags = template.split(/\{[{%]/).slice(1)
  const code = /^def run\(/m.test(template) ? [template] : tags.map((tag) => tag.split(/[}%]\}/, 1)[0] ?? '')
  return code.some((text) => text.split(/\W+/).includes(word))
}

/** For a function that takes any keyword, and has no dry run. */
export function refuseDryRun(name: string, keywords: Dict): void {
  if (isTruthy(keywords.get('test'))) throw new BrineError('invalid', `${name} has no dry run, so it takes no 'test'`)
}

/** For a function whose free keywords nothing would read in this call. */
export function refuseKeywords({ name, params }: Signature, keywords: Dict, unless: string): void {
  const [keyword] = keywords.keys().map(str)
  if (keyword !== undefined)
    throw new BrineError(
      'invalid',
      `${name} has no argument '${keyword}' unless ${unless}.${didYouMean(keyword, Object.keys(params))}`,
    )
}
