import type { Context } from '../../modules/api/context.ts'
import { defineFunction } from '../../modules/api/function.ts'
import { optional, required } from '../../shared/data/params/params.ts'
import type { Plain } from '../../shared/data/values/convert.ts'
import { type High, highData } from '../compile/high.ts'
import { type Chunk, lower } from '../compile/lower.ts'
import { Problems, RunRefused } from '../compile/problems.ts'
import { verifyHigh } from '../compile/verify.ts'
import type { SessionRequest } from '../run/session.ts'
import { names, SESSION_PARAMS } from './params.ts'
import { compileOrRefuse, orMessages, Tree } from './tree.ts'

const NAMED = { mods: required(names, 'SLS names or globs, separated by commas.'), ...SESSION_PARAMS }

// Each of these is declared as one that writes, because a template that it renders may run any command.

export const showTop = defineFunction({
  name: 'state.show_top',
  maxPositional: 0,
  summary: 'The SLS names that the top file assigns to this minion, by environment.',
  params: SESSION_PARAMS,
  effect: 'writes',
  run: (args, context) =>
    show(args, context, async (tree) => {
      const assigned = [...(await tree.assigned())]
      return new Map(assigned.map(([saltenv, items]) => [saltenv, items.map(({ sls }) => sls)]))
    }),
})

export const showHighstate = defineFunction({
  name: 'state.show_highstate',
  maxPositional: 0,
  summary: 'The high data of all that the top file assigns.',
  params: SESSION_PARAMS,
  effect: 'writes',
  run: (args, context) => show(args, context, async (tree) => highData(await tree.render())),
})

export const showSls = defineFunction({
  name: 'state.show_sls',
  summary: 'The high data of the named SLS files and their includes.',
  params: NAMED,
  effect: 'writes',
  run: (args, context) =>
    show(args, context, async (tree) => {
      const high = await tree.render(args.mods)
      lowerAsWritten(high)
      return highData(high)
    }),
})

export const showLowSls = defineFunction({
  name: 'state.show_low_sls',
  summary: 'The low data of the named SLS files, before `extend`, `exclude` and the `_in` requisites are applied.',
  params: NAMED,
  effect: 'writes',
  run: (args, context) =>
    show(args, context, async (tree) => lowerAsWritten(await tree.render(args.mods)).map(({ low }) => low)),
})

export const showLowstate = defineFunction({
  name: 'state.show_lowstate',
  maxPositional: 1,
  summary: 'The low data that a run would work from.',
  params: { mods: optional(names, 'SLS names or globs. Left out, what the top file assigns.'), ...SESSION_PARAMS },
  effect: 'writes',
  run: (args, context) =>
    show(args, context, async (tree) => compileOrRefuse(await tree.render(args.mods)).chunks.map(({ low }) => low)),
})

export const showStates = defineFunction({
  name: 'state.show_states',
  maxPositional: 0,
  summary: 'The SLS files whose states a highstate would run, in order.',
  params: SESSION_PARAMS,
  effect: 'writes',
  run: (args, context) =>
    show(args, context, async (tree) => {
      const { chunks } = compileOrRefuse(await tree.render())
      return [...new Set(chunks.flatMap(({ sls }) => sls ?? []))]
    }),
})

export const showStateUsage = defineFunction({
  name: 'state.show_state_usage',
  maxPositional: 0,
  summary: 'Which SLS files of each environment the top file names for this minion, and which it does not.',
  params: SESSION_PARAMS,
  effect: 'writes',
  run: (args, context) =>
    show(args, context, async (tree) => {
      const assigned = await tree.assigned()
      const usage = new Map<string, Plain>()
      for (const saltenv of await tree.files.environments()) {
        const named = new Set(assigned.get(saltenv)?.map(({ sls }) => sls))
        const all = await tree.files.names(saltenv)
        const used = all.filter((sls) => named.has(sls))
        const unused = all.filter((sls) => !named.has(sls))
        usage.set(saltenv, {
          used,
          unused,
          count_all: all.length,
          count_used: used.length,
          count_unused: unused.length,
        })
      }
      return usage
    }),
})

export const slsExists = defineFunction({
  name: 'state.sls_exists',
  summary: 'Whether the named SLS files exist and compile.',
  params: NAMED,
  effect: 'writes',
  async run(args, context) {
    const tree = await Tree.open(args, context)
    try {
      lowerAsWritten(await tree.render(args.mods))
      return true
    } catch (error) {
      if (error instanceof RunRefused) return false
      throw error
    }
  },
})

export const idExists = defineFunction({
  name: 'state.id_exists',
  summary: 'Whether the named SLS files declare all of these IDs.',
  params: { ids: required(names, 'IDs, separated by commas.'), ...NAMED },
  effect: 'writes',
  async run(args, context) {
    const { declarations } = await (await Tree.open(args, context)).render(args.mods)
    return args.ids.every((id) => declarations.has(id))
  },
})

function show(request: SessionRequest, context: Context, view: (tree: Tree) => Promise<Plain>): Promise<Plain> {
  return orMessages(context, async () => view(await Tree.open(request, context)))
}

function lowerAsWritten(high: High): Chunk[] {
  const problems = new Problems()
  verifyHigh(high, problems)
  const chunks = lower(high, problems)
  problems.throwIfAny()
  return chunks
}
