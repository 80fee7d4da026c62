import { readFile } from 'node:fs/promises'
import type { Context } from '../../modules/api/context.ts'
import { defineFunction } from '../../modules/api/function.ts'
import { BrineError, unlessMissing } from '../../shared/base/errors/brine-error.ts'
import { type Args, keywords, required } from '../../shared/data/params/params.ts'
import { dict, text } from '../../shared/data/params/types.ts'
import type { Plain } from '../../shared/data/values/convert.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import type { StateFunction } from '../api/state.ts'
import type { Gatherer } from '../compile/gather.ts'
import { type Chunk, chunkOf, functionOf } from '../compile/lower.ts'
import { nowhere, RunRefused } from '../compile/problems.ts'
import { findState, notFoundComment } from '../run/call-state.ts'
import { mock, SESSION_PARAMS, UNSUPPORTED } from './params.ts'
import { exclusively, resultsOf } from './running.ts'
import { compileOrRefuse, Tree } from './tree.ts'

const RUN_PARAMS = { ...SESSION_PARAMS, mock }

type SessionArgs = Args<typeof RUN_PARAMS>

export const single = defineFunction({
  name: 'state.single',
  summary: 'Run one state function.',
  params: {
    fun: required(text, 'The state function.'),
    name: required(text, "The state's name."),
    ...RUN_PARAMS,
    kwargs: keywords("The state's other arguments."),
  },
  examples: ['state.single pkg.installed vim'],
  effect: 'writes',
  run(args, context) {
    const [state, fun, extra] = args.fun.split('.')
    if (fun === undefined || extra !== undefined)
      throw new BrineError('invalid', `'${args.fun}' is not a state function, which is written module.function`)
    const low = args.kwargs.copy().update(Dict.of({ state, fun, __id__: args.name, name: args.name }))
    return exclusively('state.single', args, context, async () => {
      await refuseUnknownArguments(low, context)
      return runOne(low, args, context)
    })
  },
})

export const low = defineFunction({
  name: 'state.low',
  maxPositional: 1,
  summary: 'Run one state from its low data, and give its result alone.',
  params: { data: required(dict, 'The arguments, with `state`, `fun` and `name`.'), ...RUN_PARAMS },
  examples: [`state.low '{"state": "pkg", "fun": "installed", "name": "vim"}'`],
  effect: 'writes',
  run: (args, context) =>
    exclusively('state.low', args, context, async () => {
      const missing = ['state', 'fun', 'name'].filter((key) => !args.data.has(key))
      if (missing.length > 0) throw new RunRefused(missing.map((key) => `Missing "${key}" data`))
      const results = await runOne(Dict.of({ __id__: args.data.get('name') }).update(args.data), args, context)
      return results.values()[0] ?? null
    }),
})

export const high = defineFunction({
  name: 'state.high',
  summary: 'Run states from high data, such as `state.show_sls` gives.',
  params: { data: required(dict, 'The states, by ID.'), ...RUN_PARAMS },
  unsupported: UNSUPPORTED,
  examples: [`state.high '{"vim": {"pkg": ["installed"]}}'`],
  effect: 'writes',
  run: (args, context) =>
    runGathered('state.high', args, context, false, (gatherer) => gatherer.addData(args.data, { locate: nowhere })),
})

export const template = defineFunction({
  name: 'state.template',
  maxPositional: 1,
  summary: 'Apply an SLS file that is on the minion.',
  params: { tem: required(text, 'Its path; `.sls` may be left off.'), ...RUN_PARAMS },
  unsupported: UNSUPPORTED,
  effect: 'writes',
  run: (args, context) =>
    runGathered('state.template', args, context, true, async (gatherer, { files, session }) => {
      const path = args.tem.endsWith('.sls') ? args.tem : `${args.tem}.sls`
      const contents = await unlessMissing(readFile(path))
      if (contents === undefined) throw new BrineError('not_found', `There is no file ${path}`)
      const { saltenv } = session.context
      await gatherer.addRendered(await files.renderFile({ path, contents }, saltenv), path, path, saltenv)
    }),
})

export const templateStr = defineFunction({
  name: 'state.template_str',
  maxPositional: 1,
  summary: 'Apply the text of an SLS.',
  params: { tem: required(text, 'The text.'), ...RUN_PARAMS },
  unsupported: UNSUPPORTED,
  effect: 'writes',
  run: (args, context) =>
    runGathered('state.template_str', args, context, true, async (gatherer, { files, session }) => {
      const request = { path: '<template-str>', saltenv: session.context.saltenv, text: args.tem }
      await gatherer.addRendered(await files.renderText(request), request.path, undefined, request.saltenv)
    }),
})

function stateOf(chunk: Chunk, context: Context): Promise<StateFunction> {
  const name = functionOf(chunk)
  return findState(name, context).catch((error) => {
    throw error instanceof BrineError ? new RunRefused([notFoundComment(name, undefined, error).trimEnd()]) : error
  })
}

/** A state in a tree only warns of one, but these are the keywords of a call. */
async function refuseUnknownArguments(low: Dict, context: Context): Promise<void> {
  const chunk = chunkOf(low, nowhere)
  const definition = await stateOf(chunk, context)
  const { feedsTemplate, unknownArguments } = await import('../run/arguments.ts')
  const unknown = feedsTemplate(definition, low) ? [] : unknownArguments(definition, chunk)
  if (unknown.length > 0) throw new RunRefused(unknown.map(({ reason }) => reason))
}

async function runOne(low: Dict, args: SessionArgs, context: Context): Promise<Dict> {
  const chunk = chunkOf(low, nowhere)
  await stateOf(chunk, context)
  return resultsOf({ chunks: [chunk], rendered: new Set() }, await Tree.open(args, context), context)
}

function runGathered(
  fun: string,
  args: SessionArgs,
  context: Context,
  automaticOrder: boolean,
  add: (gatherer: Gatherer, tree: Tree) => Promise<void>,
): Promise<Plain> {
  return exclusively(fun, args, context, async () => {
    const tree = await Tree.open(args, context)
    const high = await tree.gather((gatherer) => add(gatherer, tree), automaticOrder)
    return resultsOf(compileOrRefuse(high), tree, context)
  })
}
