import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { defaulted, ifGiven, keywords, optional, required, rest } from '../../../shared/data/params/params.ts'
import { dict, flag, nonEmptyText, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { defineFunction } from '../../api/function.ts'
import { vault } from './backend.ts'
import { ifReadable } from './store.ts'

const PATH = required(nonEmptyText, 'The path, with its mount first. It is the same for KV versions 1 and 2.')
const DEFAULT = ifGiven('What to give if there is nothing there, or it is forbidden. Without it, that is an error.')

async function orDefault(reading: Promise<Value>, fallback: Value | undefined): Promise<Value> {
  return fallback === undefined ? reading : ((await ifReadable(reading)) ?? fallback)
}

export const readSecret = defineFunction({
  name: 'vault.read_secret',
  summary: 'Gives a secret from Vault, or one key of it.',
  examples: ["{{ salt['vault.read_secret']('secret/db', 'password') }}"],
  effect: 'reads',
  params: {
    path: PATH,
    key: optional(text, 'The key that is wanted.'),
    metadata: defaulted(flag, false, 'In KV version 2, gives `data` and `metadata`.'),
    default: DEFAULT,
  },
  run(args, context) {
    const { path, key } = args
    async function read(): Promise<Value> {
      const { data, metadata } = await context.use(vault).read.read(path)
      if (key === undefined) return args.metadata && metadata !== undefined ? Dict.of({ data, metadata }) : data
      const value = data.get(key)
      if (value === undefined) throw new BrineError('not_found', `the secret ${path} has no key '${key}'`)
      return value
    }
    return orDefault(read(), args.default)
  },
})

export const listSecrets = defineFunction({
  name: 'vault.list_secrets',
  summary: 'Gives the names below a path, under `keys`.',
  effect: 'reads',
  params: { path: PATH, default: DEFAULT },
  run: (args, context) => orDefault(context.use(vault).read.list(args.path), args.default),
})

export const writeSecret = defineFunction({
  name: 'vault.write_secret',
  summary: "Replaces a secret. Gives Vault's answer, or True if it has none.",
  examples: ["brine web1 vault.write_secret secret/db user=app password='...'"],
  effect: 'writes',
  params: { path: PATH, kwargs: keywords('Its keys and values.') },
  run: async ({ path, kwargs }, context) => (await context.use(vault).write.write(path, kwargs)) ?? true,
})

export const writeRaw = defineFunction({
  name: 'vault.write_raw',
  summary: 'Like `vault.write_secret`, with the keys and values in one dict.',
  effect: 'writes',
  params: { path: PATH, raw: required(dict, 'The keys and values.') },
  run: async ({ path, raw }, context) => (await context.use(vault).write.write(path, raw)) ?? true,
})

export const deleteSecret = defineFunction({
  name: 'vault.delete_secret',
  summary: 'Deletes a secret, or in KV version 2, marks its latest version as deleted.',
  effect: 'writes',
  params: { path: PATH },
  async run({ path }, context) {
    await context.use(vault).write.delete(path)
    return true
  },
})

export const destroySecret = defineFunction({
  name: 'vault.destroy_secret',
  summary: 'Erases versions of a secret for good, in KV version 2.',
  effect: 'writes',
  params: { path: PATH, args: rest('The numbers of the versions.') },
  async run({ path, args }, context) {
    await context.use(vault).write.destroy(path, args)
    return true
  },
})

export const clearTokenCache = defineFunction({
  name: 'vault.clear_token_cache',
  summary: 'Gives False, as there is nothing to clear: a token is never kept beyond its job.',
  effect: 'pure',
  params: {},
  run: () => false,
})
