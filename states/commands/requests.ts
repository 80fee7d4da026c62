import { hash } from 'node:crypto'
import { readdir, readFile, rm } from 'node:fs/promises'
import { join } from 'node:path'
import type { Context } from '../../modules/api/context.ts'
import { defineFunction } from '../../modules/api/function.ts'
import { BrineError, unlessMissing } from '../../shared/base/errors/brine-error.ts'
import { defaulted, keywords, optional } from '../../shared/data/params/params.ts'
import { anything, dict, readAs, text } from '../../shared/data/params/types.ts'
import { decodeDict, encodeValue } from '../../shared/data/values/codec.ts'
import { isTruthy } from '../../shared/data/values/compare.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import type { Value } from '../../shared/data/values/value.ts'
import { makePrivateDirectory, writePrivateFile } from '../../shared/system/files/private-files.ts'

const NAME = defaulted(text, 'default', 'The name of the request.')

export const request = defineFunction({
  name: 'state.request',
  summary: 'Do a dry run of `state.apply`, and keep the call for `state.run_request` to run later.',
  params: {
    mods: optional(anything, 'SLS names, as for `state.apply`.'),
    name: NAME,
    kwargs: keywords('The other arguments of `state.apply`.'),
  },
  maxPositional: 1,
  effect: 'writes',
  async run({ mods = null, name, kwargs }, context) {
    const test_run = await context.invoke('state.test', [mods], kwargs)
    if (!hasRun(test_run)) return test_run
    await makePrivateDirectory(folderOf(context))
    await writePrivateFile(pathOf(context, name), encodeValue(Dict.of({ name, test_run, mods, kwargs })))
    return test_run
  },
})

export const checkRequest = defineFunction({
  name: 'state.check_request',
  summary: 'Give the waiting requests by name, each with the results of its dry run.',
  params: { name: optional(text, 'Gives this request alone.') },
  effect: 'reads',
  async run({ name }, context) {
    const requests = new Dict()
    const files = (await unlessMissing(readdir(folderOf(context)))) ?? []
    for (const file of files.filter((each) => !each.startsWith('.'))) {
      const stored = await load(join(folderOf(context), file))
      if (stored === undefined) continue
      context.environment.secrets?.addUnderKeys(argumentsOf(stored))
      requests.set(stored.get('name') ?? file, new Dict([...stored].filter(([key]) => key !== 'name')))
    }
    if (name === undefined) return requests
    if (!requests.has(name)) throw new BrineError('not_found', `There is no request named '${name}'`)
    return requests.get(name)
  },
})

export const clearRequest = defineFunction({
  name: 'state.clear_request',
  summary: 'Drop the waiting requests.',
  params: { name: optional(text, 'Drops this request alone. The result is then false if there is none.') },
  effect: 'writes',
  async run({ name }, context) {
    const existed = name === undefined || (await load(pathOf(context, name))) !== undefined
    await rm(name === undefined ? folderOf(context) : pathOf(context, name), { recursive: true, force: true })
    return existed
  },
})

export const runRequest = defineFunction({
  name: 'state.run_request',
  summary: 'Apply a waiting request to the tree as it is now, and drop it. The result is empty if there is none.',
  params: { name: NAME, kwargs: keywords("Arguments of `state.apply`, which replace the request's own.") },
  effect: 'writes',
  async run({ name, kwargs }, context) {
    const stored = await load(pathOf(context, name))
    if (stored === undefined) return {}
    const named = argumentsOf(stored).copy()
    named.delete('test')
    named.update(kwargs)
    const results = await context.invoke('state.apply', [stored.get('mods') ?? null], named)
    const wasDry = isTruthy(named.get('test') ?? context.opts.get('test'))
    if (hasRun(results) && !wasDry) await rm(pathOf(context, name), { force: true })
    return results
  },
})

/** A run that was refused, as when another is in progress, gives a list of messages. */
function hasRun(results: Value): boolean {
  return results instanceof Dict
}

function folderOf({ agent }: Context): string {
  return join(agent.dataDirectory, 'state-requests-v1')
}

function pathOf(context: Context, name: string): string {
  return join(folderOf(context), hash('sha256', name))
}

async function load(path: string): Promise<Dict | undefined> {
  const bytes = await unlessMissing(readFile(path))
  return bytes && decodeDict(bytes)
}

function argumentsOf(stored: Dict): Dict {
  return readAs(dict, stored.get('kwargs') ?? null, 'the arguments of a stored request')
}
