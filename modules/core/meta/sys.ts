import { rest } from '../../../shared/data/params/params.ts'
import { fnmatch } from '../../../shared/data/python/glob.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { Tuple } from '../../../shared/data/values/value.ts'
import type { Context } from '../../api/context.ts'
import { type Declaration, defineFunction, type ExecutionFunction } from '../../api/function.ts'
import { describe } from './describe.ts'

type Kind = 'functions' | 'states'

const PATTERNS = { names: rest('Modules, functions or globs. With none, everything.') }

async function select(context: Context, kind: Kind, names: readonly string[]): Promise<Declaration[]> {
  const catalog = context.environment[kind]
  const patterns = (names.length > 0 ? names : ['*']).map((name) =>
    /[.*]./.test(name) ? name : name.replace(/\.?$/, '.*'),
  )
  // A glob can reach across the dot, as `*.list_*` does, so only a plain module name spares loading the others.
  const mayHold = (module: string): boolean =>
    patterns.some((pattern) => pattern.startsWith(`${module}.`) || /^[^.]*[*?[]/.test(pattern))
  const modules = (await catalog.moduleNames()).filter(mayHold)
  const loaded = await Promise.all(modules.map((module) => catalog.inModule(module)))
  return loaded.flat().filter(({ name }) => patterns.some((pattern) => fnmatch(name, pattern)))
}

function report(
  name: string,
  summary: string,
  kind: Kind,
  present: (found: Declaration[]) => Plain,
): ExecutionFunction<typeof PATTERNS> {
  return {
    name: `sys.${name}`,
    summary,
    effect: 'reads',
    params: PATTERNS,
    run: async ({ names }, context) => present(await select(context, kind, names.map(str).filter(Boolean))),
  }
}

const docs = (found: Declaration[]): Plain => new Map(found.map((each) => [each.name, describe(each)]))
const functionNames = (found: Declaration[]): string[] => found.map(({ name }) => name).sort()
const moduleNames = (found: Declaration[]): string[] => [...new Set(found.map(({ name }) => name.replace(/\..*/, '')))]
const argspecs = (found: Declaration[]): Plain => new Map(found.map((each) => [each.name, argspecOf(each)]))

function argspecOf({ params }: Declaration): Plain {
  const all = Object.entries(params)
  const named = all.filter(([, { kind }]) => kind !== 'rest' && kind !== 'keywords')
  const defaults = named.flatMap(([, param]) =>
    param.kind === 'required' ? [] : [param.kind === 'defaulted' ? param.fallback : null],
  )
  return {
    args: named.length > 0 ? named.map(([name]) => name) : null,
    defaults: defaults.length > 0 ? new Tuple(defaults) : null,
    varargs: all.some(([, { kind }]) => kind === 'rest') || null,
    kwargs: all.some(([, { kind }]) => kind === 'keywords') || null,
  }
}

export const doc = report('doc', 'Describes functions and their arguments.', 'functions', docs)
export const stateDoc = report('state_doc', 'Describes states and their arguments.', 'states', docs)
export const listFunctions = report('list_functions', 'Lists functions.', 'functions', functionNames)
export const listStateFunctions = report('list_state_functions', 'Lists states.', 'states', functionNames)
export const listModules = report('list_modules', 'Lists the modules of functions.', 'functions', moduleNames)
export const listStateModules = report('list_state_modules', 'Lists the modules of states.', 'states', moduleNames)
export const argspec = report('argspec', "Gives functions' arguments and defaults as data.", 'functions', argspecs)
export const stateArgspec = report('state_argspec', "Gives states' arguments and defaults as data.", 'states', argspecs)

export const reloadModules = defineFunction({
  name: 'sys.reload_modules',
  summary: 'Loads modules afresh for the rest of the job. Every job starts with fresh ones anyway.',
  effect: 'writes',
  params: {},
  run(_args, context) {
    context.environment.functions.reload()
    context.environment.states.reload()
    context.forgetFacts()
    return true
  },
})
