import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { sdbUrlsIn } from '../../../shared/config/sdb-urls.ts'
import { type Args, defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { anything, flag, text } from '../../../shared/data/params/types.ts'
import { fnmatch } from '../../../shared/data/python/glob.ts'
import { isTruthy } from '../../../shared/data/values/compare.ts'
import { deepCopy } from '../../../shared/data/values/convert.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { merge as mergeDicts } from '../../../shared/data/values/merge.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { sequenceItems, type Value } from '../../../shared/data/values/value.ts'
import type { Context } from '../../api/context.ts'
import { defineFunction } from '../../api/function.ts'
import { DEFAULT, DELIMITER, lookUp, orDefault } from './lookup.ts'

const BUILT_IN = Dict.of({ 'hosts.file': '/etc/hosts', 'aliases.file': '/etc/aliases', 'test.foo': 'unconfigured' })

const omit = (source: string) => defaulted(flag, false, `Does not look in ${source}.`)

const OMISSIONS = {
  omit_opts: omit('the configuration'),
  omit_grains: omit('grains'),
  omit_pillar: omit('pillar'),
  omit_master: omit("the pillar's `master` key"),
}

const { omit_opts, omit_grains, omit_pillar, omit_master } = OMISSIONS

/** Options that Salt's minion lacks, with names that a tree may well use for its own pillar or grains. */
const NOT_IN_SALT = ['data_dir', 'heartbeat_interval', 'color']
/** Options for which Salt's minion has no default, so that grains and pillar are reached unless they are set. */
const NO_DEFAULT_IN_SALT = ['include', 'output', 'nodegroups', 'mine_functions', 'publish_port', 'gpg_keydir']

function wouldShadow(key: Value, opts: Dict): boolean {
  if (typeof key !== 'string') return false
  if (NOT_IN_SALT.includes(key)) return true
  return NO_DEFAULT_IN_SALT.includes(key) && opts.get('__role') === 'minion' && !isTruthy(opts.get(key))
}

/** Where settings come from, the strongest first. Pillar is not fetched unless the search gets that far. */
async function* sources(context: Context, key: Value, omitted: Partial<Args<typeof OMISSIONS>>): AsyncGenerator<Dict> {
  if (!omitted.omit_opts && !wouldShadow(key, context.opts)) yield context.opts
  if (!omitted.omit_grains) yield context.grains
  if (!omitted.omit_pillar) yield await context.pillar()
  const master = omitted.omit_master ? undefined : (await context.pillar()).get('master')
  if (master instanceof Dict) yield master
  yield BUILT_IN
}

async function first(from: AsyncIterable<Dict>, find: (source: Dict) => Value | undefined): Promise<Value | undefined> {
  for await (const source of from) {
    const found = find(source)
    if (found !== undefined) return found
  }
  return undefined
}

/** Merges only the top-level key that is wanted, so that the pillar cache does not see every grain being read. */
async function merged(from: AsyncIterable<Dict>, key: Value, strategy: string, mergeLists: boolean): Promise<Dict> {
  let result = new Dict()
  for await (const source of from) {
    const found = lookUp(source, [key])
    if (found === undefined) continue
    const options = { strategy: strategy === 'overwrite' ? strategy : 'recurse', mergeLists } as const
    result = mergeDicts(new Dict([[key, found]]), result, options)
  }
  return result
}

/**
 * A master has looked up its own `sdb://` URLs at start-up. Any that is left may come from a minion, whose grains are in
 * `opts` too and may have been copied to pillar, and may name any of the master's secrets.
 */
function looksUpUrls({ opts }: Context): boolean {
  return opts.get('__role') === 'minion'
}

/** An option's `sdb://` URLs are looked up at start-up, but for those that need pillar, or a token from the master. */
async function withSdbValues(option: Value, context: Context): Promise<Value> {
  if (!looksUpUrls(context) || sdbUrlsIn([option]).length === 0) return option
  const holder = [deepCopy(option)]
  for (const { url, replace } of sdbUrlsIn(holder)) replace(await context.call('sdb.get', [url]))
  return holder[0] ?? null
}

export const get = defineFunction({
  name: 'config.get',
  summary: 'Gives a setting from the configuration, or else from grains, or else from pillar.',
  examples: ["{{ salt['config.get']('app:port', 8080) }}"],
  effect: 'pure',
  params: {
    key: required(anything, 'The key, with `:` between its levels.'),
    default: DEFAULT,
    delimiter: DELIMITER,
    merge: optional(text, '`recurse` or `overwrite`: merges what all the sources hold.'),
    omit_opts,
    omit_pillar,
    omit_master,
    omit_grains,
  },
  async run(args, context) {
    const { key, delimiter, merge } = args
    const find = (source: Dict): Value | undefined => lookUp(source, key, delimiter)
    const top = (typeof key === 'string' ? key.split(delimiter) : sequenceItems(key))?.[0] ?? key
    const found =
      merge === undefined
        ? await first(sources(context, top, args), find)
        : find(await merged(sources(context, top, args), top, merge, isTruthy(context.opts.get('pillar_merge_lists'))))
    if (typeof found === 'string' && found.startsWith('sdb://')) {
      if (looksUpUrls(context)) return context.call('sdb.get', [found])
      throw new BrineError(
        'denied',
        `'${str(key)}' is an sdb:// URL from grains or pillar, which a master does not look up. If no minion can choose it, use sdb.get`,
      )
    }
    return orDefault(
      found !== undefined && found === find(context.opts) ? await withSdbValues(found, context) : found,
      args.default,
    )
  },
})

export const option = defineFunction({
  name: 'config.option',
  summary: 'Like `config.get`, for a top-level key that is taken whole, such as `mysql.host`.',
  effect: 'pure',
  params: {
    value: required(text, 'The key.'),
    default: optional(anything, DEFAULT.doc),
    ...OMISSIONS,
    omit_all: omit('any of them'),
    wildcard: defaulted(flag, false, 'The key is a glob, and the result a dict of all that match.'),
  },
  async run(args, context) {
    const none = { omit_opts: true, omit_grains: true, omit_pillar: true, omit_master: true }
    const from = sources(context, args.value, args.omit_all ? none : args)
    if (!args.wildcard) {
      const found = await first(from, (source) => source.get(args.value))
      const isOption = found !== undefined && found === context.opts.get(args.value)
      return orDefault(isOption ? await withSdbValues(found, context) : found, args.default)
    }
    const found = await matching(from, (key) => fnmatch(key, args.value))
    return found.size > 0 ? found : (args.default ?? found)
  },
})

async function matching(from: AsyncIterable<Dict>, wanted: (key: string) => boolean): Promise<Dict> {
  const found = new Dict()
  for await (const source of from)
    for (const [key, value] of source) if (wanted(str(key)) && !found.has(key)) found.set(key, value)
  return found
}

export const merge = defineFunction({
  name: 'config.merge',
  summary: 'Gives a top-level key from the configuration and pillar, with dicts or lists from both joined.',
  effect: 'pure',
  params: { value: required(text, 'The key.'), default: DEFAULT, omit_opts, omit_master, omit_pillar },
  async run(args, context) {
    let result: Value | undefined
    for await (const source of sources(context, args.value, { ...args, omit_grains: true })) {
      const found = source.get(args.value)
      if (result instanceof Dict && found instanceof Dict) result = found.copy().update(result)
      else if (Array.isArray(result) && Array.isArray(found)) result = [...result, ...found]
      else result ??= found
    }
    return orDefault(result ?? undefined, args.default)
  },
})

export const dotVals = defineFunction({
  name: 'config.dot_vals',
  summary: 'Gives the options whose names start with a word and a dot.',
  effect: 'pure',
  params: { value: required(text, 'The word, such as `mysql`.') },
  run: ({ value }, context) =>
    matching(sources(context, null, { omit_grains: true, omit_pillar: true }), (key) => key.startsWith(`${value}.`)),
})

export const items = defineFunction({
  name: 'config.items',
  summary: "Gives the minion's whole configuration.",
  effect: 'pure',
  params: {},
  run: (_args, { opts }) => deepCopy(opts),
})
