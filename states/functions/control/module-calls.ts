import type { Context } from '../../../modules/api/context.ts'
import { isExpected, messageOf } from '../../../shared/base/errors/brine-error.ts'
import { didYouMean } from '../../../shared/base/errors/suggest.ts'
import { bind, type Signature } from '../../../shared/data/params/bind.ts'
import { nearMiss } from '../../../shared/data/params/near-misses.ts'
import { anything, dict, listOf, readAs } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { asItems, type Value } from '../../../shared/data/values/value.ts'
import { type Applied, change, type Plan, refused } from '../../api/plan.ts'
import type { Probe } from '../../api/state.ts'
import { COMMAND_OPTIONS, hasConditions } from '../../compile/keywords.ts'

interface CallArguments {
  readonly positional: Value[]
  readonly named: Dict
}

/**
 * The function that each argument names, where all are like `- test.echo: [hello]`. A function may be listed again with
 * a label after a colon, as in `test.echo:again`.
 */
export function listedCalls(given: Dict): Map<Value, string> | undefined {
  const keys = given.keys()
  if (keys.length === 0 || !keys.every((key) => str(key).includes('.'))) return undefined
  return new Map(keys.map((key) => [key, functionIn(key)]))
}

export async function planListedCalls(calls: Dict, probe: Probe): Promise<Plan> {
  const functions = calls.keys().map(functionIn)
  const missing: string[] = []
  for (const name of functions) if (!(await probe.renderScope.functions.has(name))) missing.push(name)
  if (missing.length > 0) return unavailable(`Unavailable function: ${missing.join(', ')}.`, missing, probe)
  for (const [key, items] of calls) {
    const fault = whyUnbound(await probe.signatureOf(functionIn(key)), listedArguments(items))
    if (fault !== undefined) return refused(`'${str(key)}' failed: ${fault}`)
  }
  return change({
    comment: `Function${functions.length > 1 ? 's' : ''} ${functions.join(', ')} to be executed.`,
    changes: new Map(calls.keys().map((key) => [key, 'to be executed'])),
    apply: ({ context }) => callListed(calls, context),
  })
}

/** `- name: test.echo` with `- text: hello`. */
export async function planNamedCall(name: string, given: Dict, probe: Probe): Promise<Plan> {
  if (!(await probe.renderScope.functions.has(name)))
    return unavailable(`Module function ${name} is not available`, [name], probe)
  const signature = await probe.signatureOf(name)
  const call = fitToSignature(signature, given, probe)
  const fault = whyUnbound(signature, call)
  if (fault !== undefined) return refused(`Module function ${name} threw an exception. Exception: ${fault}`)
  return change({
    comment: `Module function ${name} is set to execute`,
    changes: { ret: 'to be executed' },
    async apply({ context }) {
      const returned = await attempt(name, call, context)
      if (returned instanceof Error)
        return {
          failed: true,
          changes: {},
          comment: `Module function ${name} threw an exception. Exception: ${returned.message}`,
        }
      return {
        failed: tellsOfFailure(returned),
        changes: { ret: returned },
        comment: `Module function ${name} executed`,
      }
    },
  })
}

/** Salt's comment, and then why each function is missing and what would supply it. */
async function unavailable(comment: string, names: readonly string[], probe: Probe): Promise<Plan> {
  const signatures = await Promise.allSettled(names.map(async (name) => probe.signatureOf(name)))
  const reasons = signatures.flatMap((each) => (each.status === 'rejected' ? [messageOf(each.reason)] : []))
  return refused([comment, ...reasons].join('\n'))
}

async function callListed(calls: Dict, context: Context): Promise<Applied> {
  const changes = new Dict()
  const failures: string[] = []
  const successes: string[] = []
  for (const [key, items] of calls) {
    const label = str(key)
    const returned = await attempt(functionIn(key), listedArguments(items), context)
    const comment = (fallback: string) =>
      str(returned instanceof Dict ? (returned.get('comment') ?? fallback) : fallback)
    if (returned instanceof Error) failures.push(`'${label}' failed: ${returned.message}`)
    else if (returned === false) failures.push(`'${label}': False`)
    else if (tellsOfFailure(returned)) failures.push(`'${label}' failed: ${comment('(error message N/A)')}`)
    else {
      successes.push(`${label}: ${returned instanceof Dict ? comment('Success') : str(returned)}`)
      changes.set(key, returned)
    }
  }
  return { failed: failures.length > 0, changes, comment: [...failures, ...successes].join(', ') }
}

async function attempt(name: string, { positional, named }: CallArguments, context: Context): Promise<Value | Error> {
  try {
    return await context.call(name, positional, named)
  } catch (error) {
    if (isExpected(error)) return error
    throw error
  }
}

/** Why the function would refuse these arguments, so that a dry run can tell. */
function whyUnbound(signature: Signature, { positional, named }: CallArguments): string | undefined {
  try {
    bind(signature, positional, named)
    return undefined
  } catch (error) {
    if (isExpected(error)) return error.message
    throw error
  }
}

function functionIn(key: Value): string {
  return str(key).replace(/:.*/s, '')
}

/** Each dict among the items holds keyword arguments. */
function listedArguments(written: Value): CallArguments {
  const items = asItems(written ?? [])
  return {
    positional: items.filter((item) => !(item instanceof Dict)),
    named: new Dict(items.flatMap((item) => (item instanceof Dict ? [...item] : []))),
  }
}

/**
 * The function's `*args` and `**kwargs` are given whole, under those names. Its other arguments stand among the state's
 * own, so as in any state, one that is unknown only warns unless it seems meant as a limit.
 */
function fitToSignature({ name, params, unsupported }: Signature, given: Dict, probe: Probe): CallArguments {
  const kinds = new Map(Object.entries(params).map(([param, { kind }]) => [param, kind]))
  const all = [...kinds.values()]
  const named = new Dict()
  let rest: Value[] = []
  for (const [key, value] of given) {
    const param = kinds.has(str(key)) ? str(key) : str(key).replace(/^m_/, '')
    const kind = kinds.get(param) ?? (param === 'kwargs' ? 'keywords' : undefined)
    if (kind === 'keywords') named.update(readAs(dict, value, `'${param}'`))
    else if (kind === 'rest') rest = readAs(listOf(anything), value, `'${param}'`)
    else if (kind !== undefined) named.set(param, value)
    else if (isForConditions(param, probe.low)) continue
    else if (all.includes('keywords') || unsupported?.includes(param) || seemsToLimit(param, value, params))
      named.set(param, value)
    else probe.warn(`${name} has no argument '${param}'.${didYouMean(param, kinds.keys())}`)
  }
  if (rest.length === 0) return { positional: [], named }
  const leading = [...kinds.keys()].slice(0, all.indexOf('rest')).map((param) => named.take(param) ?? null)
  return { positional: [...leading, ...rest], named }
}

function seemsToLimit(argument: string, value: Value, params: Signature['params']): boolean {
  const applies = (limit: string): boolean => limit === 'test' || limit === 'runas' || Object.hasOwn(params, limit)
  return nearMiss(argument, value, applies) !== undefined
}

function isForConditions(argument: string, low: Dict): boolean {
  return hasConditions(low) && COMMAND_OPTIONS.includes(argument)
}

/** False, or a dict that holds, at any depth, a false `result` or a `retcode` other than zero. */
function tellsOfFailure(returned: Value): boolean {
  if (!(returned instanceof Dict)) return returned === false
  if (returned.get('result') === false || (returned.has('retcode') && returned.get('retcode') !== 0)) return true
  return returned.values().some((value) => value instanceof Dict && tellsOfFailure(value))
}
