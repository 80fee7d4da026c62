import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { defaulted, optional, required } from '../../shared/data/params/params.ts'
import { either, flag, listOf, refine, text } from '../../shared/data/params/types.ts'
import { splitWords } from '../../shared/system/process/split-words.ts'
import { line } from '../api/argument-types.ts'
import { defineFunction } from '../api/function.ts'
import { git } from './backend.ts'
import { ACCESS_PARAMS, AS_USER, absolutePath, configCall, operand, UNSUPPORTED } from './params.ts'
import { canonicalKey } from './reader.ts'

const REPOSITORY = { cwd: required(absolutePath, 'The repository.') }
const OPTS = {
  opts: defaulted(
    either(
      listOf(line),
      refine(line, 'text', (words) => splitWords(words, "'opts'")),
    ),
    [],
    'More options for the command.',
  ),
}
const CONFIG_KEY = {
  key: required(operand, 'The name of the setting.'),
  cwd: optional(absolutePath, 'The repository.'),
  ...AS_USER,
  global: defaulted(flag, false, "Uses the user's own settings instead of a repository's."),
}
const unsupported = [...UNSUPPORTED, 'git_opts', 'ignore_retcode']

export const version = defineFunction({
  name: 'git.version',
  summary: 'Give the version of git.',
  effect: 'reads',
  params: {},
  unsupported: ['versioninfo'],
  run: (_args, context) => context.use(git).read.version(),
})

export const revision = defineFunction({
  name: 'git.revision',
  summary: 'Give the commit that a revision stands for.',
  effect: 'reads',
  params: {
    ...REPOSITORY,
    rev: defaulted(operand, 'HEAD', 'The revision.'),
    short: defaulted(flag, false, 'Gives seven digits.'),
    ...AS_USER,
  },
  unsupported,
  examples: ['git.revision /srv/app'],
  async run(args, context) {
    const commit = await context.use(git).read.commit(args.rev, args)
    if (commit === undefined) throw new BrineError('not_found', `${args.cwd} has no revision '${args.rev}'`)
    return args.short ? commit.slice(0, 7) : commit
  },
})

export const currentBranch = defineFunction({
  name: 'git.current_branch',
  summary: 'Give the branch that is checked out, or `HEAD` if there is none.',
  effect: 'reads',
  params: { ...REPOSITORY, ...AS_USER },
  unsupported,
  run: async (args, context) => (await context.use(git).read.branch(args)) ?? 'HEAD',
})

export const remoteRefs = defineFunction({
  name: 'git.remote_refs',
  summary: 'Give the refs of a remote repository.',
  effect: 'reads',
  params: {
    url: required(operand, 'The remote repository.'),
    heads: defaulted(flag, false, 'Only branches.'),
    tags: defaulted(flag, false, 'Only tags.'),
    ...ACCESS_PARAMS,
  },
  unsupported: [...unsupported, 'filter'],
  async run({ heads, tags, ...args }, context) {
    const { ids } = await context.use(git).read.remoteRefs(args.url, args)
    const isWanted = (name: string) =>
      (!heads && !tags) || (heads && name.startsWith('refs/heads/')) || (tags && name.startsWith('refs/tags/'))
    return new Map([...ids].filter(([name]) => isWanted(name)))
  },
})

export const configGet = defineFunction({
  name: 'git.config_get',
  summary: 'Give the value of a setting, or None.',
  effect: 'reads',
  params: { ...CONFIG_KEY, all: defaulted(flag, false, 'Lists all its values.') },
  maxPositional: 4,
  unsupported,
  async run(args, context) {
    const values = (await context.use(git).read.config(configCall(args.cwd, args))).get(canonicalKey(args.key))
    return args.all ? values : values?.at(-1)
  },
})

export const configSet = defineFunction({
  name: 'git.config_set',
  summary: 'Set a setting, and list its values.',
  effect: 'writes',
  params: {
    key: CONFIG_KEY.key,
    value: required(text, 'Its value.'),
    cwd: CONFIG_KEY.cwd,
    ...AS_USER,
    global: CONFIG_KEY.global,
  },
  maxPositional: 2,
  unsupported: [...unsupported, 'multivar', 'add'],
  async run(args, context) {
    await context.use(git).write.setConfig(configCall(args.cwd, args), args.key, [args.value])
    return [args.value]
  },
})

export const clone = defineFunction({
  name: 'git.clone',
  summary: 'Clone a repository.',
  effect: 'writes',
  params: {
    cwd: required(absolutePath, 'Where the clone goes.'),
    url: required(operand, 'The remote repository.'),
    ...OPTS,
    ...ACCESS_PARAMS,
  },
  maxPositional: 2,
  unsupported: [...unsupported, 'name'],
  async run(args, context) {
    await context.use(git).write.clone(args.url, args.cwd, args.opts, args)
    return true
  },
})

export const checkout = defineFunction({
  name: 'git.checkout',
  summary: 'Check out a revision.',
  effect: 'writes',
  params: {
    ...REPOSITORY,
    rev: required(operand, 'The revision.'),
    force: defaulted(flag, false, 'Discards local changes.'),
    ...OPTS,
    ...AS_USER,
  },
  maxPositional: 4,
  unsupported,
  run: (args, context) =>
    context.use(git).write.run(args, 'checkout', ...(args.force ? ['--force'] : []), ...args.opts, args.rev),
})

export const pull = defineFunction({
  name: 'git.pull',
  summary: 'Run `git pull`, and give what it printed.',
  effect: 'writes',
  params: { ...REPOSITORY, ...OPTS, ...AS_USER, identity: ACCESS_PARAMS.identity },
  maxPositional: 2,
  unsupported,
  run: (args, context) => context.use(git).write.run({ ...args, url: '' }, 'pull', '--no-edit', ...args.opts),
})
