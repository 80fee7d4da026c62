import { ifGiven, keywords, type Param, type Params, required, rest } from '../../../shared/data/params/params.ts'
import { anything, dict, integer, listOf, readAs, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { Context } from '../../api/context.ts'
import type { Declaration, ExecutionFunction } from '../../api/function.ts'
import type { PythonProcesses } from './python-process.ts'
import { answer, type CallScope, type ModuleIndex } from './questions.ts'
import { field } from './wire.ts'

interface PythonModule {
  readonly declarations: readonly Declaration[]
  /** Why a file failed to load, or what its `__virtual__` gave as the reason for declining to. */
  readonly refusal?: string
}

/** The modules of the tree, or those of an installed Salt, under one interpreter. */
export class PythonModules {
  constructor(
    private readonly processes: PythonProcesses,
    private readonly origin: 'tree' | 'salt',
    private readonly index: ModuleIndex,
  ) {}

  request(operation: string, details: Readonly<Record<string, Value>>, scope: CallScope): Promise<Value> {
    const request = Dict.of({ origin: this.origin, saltenv: scope.context.saltenv, ...details })
    return this.processes.request(operation, request, (...question) => answer(...question, scope, this.index))
  }

  async describe(kind: string, module: string, scope: CallScope): Promise<PythonModule> {
    const reply = readAs(dict, await this.request('describe', { kind, module }, scope), 'a module')
    return {
      declarations: field(reply, 'functions', listOf(dict)).map((each) => toDeclaration(module, each)),
      refusal: field(reply, 'refusal', text) || undefined,
    }
  }

  toFunction(kind: string, declaration: Declaration): ExecutionFunction {
    return {
      ...declaration,
      effect: 'writes',
      run: async (args, context) => {
        const call = unbind(declaration.params, args)
        const details = { kind, name: declaration.name, ...call, job: jobKeywords(declaration, call, context) }
        const calling = this.request('call', details, { context }).finally(() => context.forgetFacts())
        const reply = readAs(dict, await calling, 'a result')
        const retcode = field(reply, 'retcode', integer)
        if (retcode !== 0) context.fail(retcode)
        return reply.get('value')
      },
    }
  }
}

/** Salt tells the function that a job calls about that job, if the function takes any keyword. */
function jobKeywords({ name, params }: Declaration, call: { args: Value[]; kwargs: Dict }, context: Context): Dict {
  const { agent, opts } = context.environment
  const takesAny = Object.values(params).some(({ kind }) => kind === 'keywords')
  if (agent === undefined || !takesAny || opts.get('fun') !== name) return new Dict()
  const isLocal = opts.get('__cli') === 'salt-call'
  return Dict.of({
    __pub_fun: name,
    __pub_jid: agent.jid,
    __pub_pid: process.pid,
    __pub_arg: [...call.args, ...(call.kwargs.size > 0 ? [call.kwargs] : [])],
    // A minion is not told the target that chose it, nor who sent the job.
    __pub_tgt: isLocal ? 'salt-call' : opts.get('id'),
    __pub_tgt_type: 'glob',
    __pub_user: isLocal ? opts.get('user') : 'brine',
    __pub_ret: '',
  })
}

function toDeclaration(module: string, described: Dict): Declaration {
  const params = field(described, 'params', listOf(dict))
  return {
    name: `${module}.${field(described, 'name', text)}`,
    summary: field(described, 'doc', text),
    params: Object.fromEntries(
      params.map((param) => [field(param, 'name', text), toParam(field(param, 'kind', text))]),
    ),
  }
}

function toParam(kind: string): Param {
  if (kind === 'rest') return rest('')
  if (kind === 'keywords') return keywords('')
  return kind === 'required' ? required(anything, '') : ifGiven('')
}

/** Turns bound arguments back into a call. They go by keyword, unless `*args` needs those before it filled. */
function unbind(params: Params, bound: Readonly<Record<string, unknown>>): { args: Value[]; kwargs: Dict } {
  const call = { args: [] as Value[], kwargs: new Dict() }
  const entries = Object.entries(params).map(([name, { kind }]) => ({ name, kind, value: bound[name] as Value }))
  let byPosition = entries.some(({ kind, value }) => kind === 'rest' && Array.isArray(value) && value.length > 0)
  for (const { name, kind, value } of entries) {
    if (kind === 'rest' && Array.isArray(value)) {
      call.args.push(...value)
      byPosition = false
    } else if (kind === 'keywords' && value instanceof Dict) call.kwargs.update(value)
    else if (byPosition) call.args.push(value)
    else if (value !== undefined) call.kwargs.set(name, value)
  }
  return call
}
