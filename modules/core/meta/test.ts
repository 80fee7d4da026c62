import { hash, randomBytes } from 'node:crypto'
import { setTimeout as delay } from 'node:timers/promises'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { BRINE_VERSION, SALT_VERSION } from '../../../shared/base/version.ts'
import { defaulted, keywords, required, rest } from '../../../shared/data/params/params.ts'
import { anything, integer, listOf, refine, text } from '../../../shared/data/params/types.ts'
import { isTruthy } from '../../../shared/data/values/compare.ts'
import { deepCopy } from '../../../shared/data/values/convert.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { repr, str } from '../../../shared/data/values/repr.ts'
import { float, int, Tuple, typeName, type Value } from '../../../shared/data/values/value.ts'
import { hashName, seconds } from '../../api/argument-types.ts'
import { defineFunction, type ExecutionFunction } from '../../api/function.ts'

const MAX_FIBONACCI = 100_000
const ANY_ARGUMENTS = { args: rest('Any arguments.'), kwargs: keywords('Any keyword arguments.') }

function constant(name: string, summary: string, value: Value): ExecutionFunction {
  return { name: `test.${name}`, summary, effect: 'pure', params: {}, run: () => value }
}

export const ping = constant('ping', 'Gives True, to show that the minion answers.', true)
export const alwaysTrue = constant('true', 'Gives True.', true)
export const alwaysFalse = constant('false', 'Gives False.', false)
export const version = constant('version', 'Gives the Salt release that Brine follows.', SALT_VERSION.join('.'))

const VERSIONS = { Brine: BRINE_VERSION, Salt: SALT_VERSION.join('.'), Node: process.versions.node }

export const versionsInformation = defineFunction({
  name: 'test.versions_information',
  summary: 'Gives the versions of Brine, of Node, and of the Salt that Brine follows.',
  effect: 'reads',
  params: {},
  run: () => VERSIONS,
})

export const versionsReport = defineFunction({
  ...versionsInformation,
  name: 'test.versions_report',
  summary: 'Gives `test.versions_information` as text.',
  run: () =>
    Object.entries(VERSIONS)
      .map((entry) => entry.join(': '))
      .join('\n'),
})

export const versions = defineFunction({ ...versionsReport, name: 'test.versions' })

export const echo = defineFunction({
  name: 'test.echo',
  summary: 'Gives its argument back.',
  effect: 'pure',
  params: { text: required(anything, 'Anything.') },
  run: (args) => args.text,
})

export const outputter = defineFunction({
  name: 'test.outputter',
  summary: 'Gives its argument back, for trying an output format.',
  effect: 'pure',
  params: { data: required(anything, 'Anything.') },
  run: ({ data }) => data,
})

export const arg = defineFunction({
  name: 'test.arg',
  summary: 'Gives its arguments back, to show how they were read.',
  examples: ['brine web1 test.arg 1 "two" three=[3]'],
  effect: 'pure',
  params: ANY_ARGUMENTS,
  run: ({ args, kwargs }) => ({ args: new Tuple(args), kwargs }),
})

export const argClean = defineFunction({
  ...arg,
  name: 'test.arg_clean',
  summary: 'The same as `test.arg`.',
  examples: [],
})

export const kwarg = defineFunction({
  name: 'test.kwarg',
  summary: 'Gives its keyword arguments back.',
  effect: 'pure',
  params: { kwargs: ANY_ARGUMENTS.kwargs },
  run: ({ kwargs }) => kwargs,
})

export const argRepr = defineFunction({
  name: 'test.arg_repr',
  summary: 'Gives its arguments back as Python would print them.',
  effect: 'pure',
  params: ANY_ARGUMENTS,
  run: ({ args, kwargs }) => ({ args: repr(new Tuple(args)), kwargs: repr(kwargs) }),
})

export const argType = defineFunction({
  name: 'test.arg_type',
  summary: 'Gives the Python type of each argument.',
  effect: 'pure',
  params: ANY_ARGUMENTS,
  run({ args, kwargs }) {
    const typeOf = (value: Value): string => `<class '${typeName(value)}'>`
    return { args: args.map(typeOf), kwargs: new Dict(Array.from(kwargs, ([key, value]) => [key, typeOf(value)])) }
  },
})

export const sleep = defineFunction({
  name: 'test.sleep',
  summary: 'Waits, then gives True.',
  effect: 'reads',
  params: { length: required(seconds, 'How long.') },
  run: ({ length }) => delay(length * 1000, true),
})

export const randSleep = defineFunction({
  name: 'test.rand_sleep',
  summary: 'Waits for a random time, then gives True.',
  effect: 'reads',
  params: { max: defaulted(seconds, 60, 'The longest wait.') },
  run: ({ max }) => delay(Math.random() * max * 1000, true),
})

export const retcode = defineFunction({
  name: 'test.retcode',
  summary: 'Ends the job with a return code.',
  effect: 'pure',
  params: { code: defaulted(integer, 42, 'The code.') },
  run({ code }, context) {
    context.fail(code)
    return true
  },
})

export const exception = defineFunction({
  name: 'test.exception',
  summary: 'Fails with a message. A template can use it to stop rendering.',
  effect: 'pure',
  params: { message: defaulted(text, 'Test Exception', 'The message.') },
  run({ message }) {
    throw new BrineError('failed', message)
  },
})

export const raiseException = defineFunction({
  name: 'test.raise_exception',
  summary: 'Fails with the name of an exception and a message.',
  effect: 'pure',
  params: { name: required(text, 'A name such as `ValueError`.'), args: rest('The message.') },
  run({ name, args }) {
    throw new BrineError('failed', `${name}: ${args.map(str).join(', ')}`)
  },
})

export const assertion = defineFunction({
  name: 'test.assertion',
  summary: 'Fails unless its argument is true.',
  effect: 'pure',
  params: { assertion: required(anything, 'What must be true.') },
  run(args) {
    if (!isTruthy(args.assertion)) throw new BrineError('failed', 'the assertion does not hold')
    return null
  },
})

export const fib = defineFunction({
  name: 'test.fib',
  summary: 'Gives a Fibonacci number, and the seconds that it took.',
  effect: 'reads',
  params: {
    num: required(
      refine(integer, `a whole number from 0 to ${MAX_FIBONACCI}`, (n) =>
        n >= 0 && n <= MAX_FIBONACCI ? n : undefined,
      ),
      'Which one.',
    ),
  },
  run({ num }) {
    const start = performance.now()
    let [current, next] = [0n, 1n]
    for (let step = 0; step < num; step++) [current, next] = [next, current + next]
    return new Tuple([int(current), float((performance.now() - start) / 1000)])
  },
})

export const randomHash = defineFunction({
  name: 'test.random_hash',
  summary: 'Gives the hash of something random.',
  effect: 'reads',
  params: {
    size: defaulted(integer, 9999999999, 'Has no effect.'),
    hash_type: defaulted(hashName, 'sha256', 'The hash.'),
  },
  run: ({ hash_type }) => hash(hash_type, randomBytes(32)),
})

export const randStr = defineFunction({
  ...randomHash,
  name: 'test.rand_str',
  summary: 'The same as `test.random_hash`.',
})

export const crossTest = defineFunction({
  name: 'test.cross_test',
  summary: 'Calls another function.',
  effect: 'writes',
  params: { func: required(text, 'The function.'), args: defaulted(listOf(anything), [], 'Its arguments.') },
  run: ({ func, args }, context) => context.call(func, args),
})

export const confTest = defineFunction({
  name: 'test.conf_test',
  summary: 'Gives the setting `test.foo`.',
  effect: 'pure',
  params: {},
  run: (_args, context) => context.call('config.option', ['test.foo']),
})

export const getOpts = defineFunction({
  name: 'test.get_opts',
  summary: "Gives the minion's whole configuration.",
  effect: 'pure',
  params: {},
  run: (_args, { opts }) => deepCopy(opts),
})

/** Salt's names for its back ends, which formulas compare with. */
const PROVIDERS = new Map(
  Object.entries({
    'pkg Debian': 'aptpkg',
    'pkg RedHat': 'yumpkg',
    'pkg Suse': 'zypperpkg',
    user: 'useradd',
    group: 'groupadd',
    cmd: 'cmdmod',
  }),
)

export const provider = defineFunction({
  name: 'test.provider',
  summary: "Gives Salt's name for the back end behind a module, or empty text if there is none.",
  effect: 'reads',
  params: { module: required(text, 'The module, such as `service`.') },
  async run({ module }, { grains, environment }) {
    if ((await environment.functions.inModule(module)).length === 0) return ''
    if (module === 'service') return grains.get('init') === 'systemd' ? 'systemd_service' : ''
    return PROVIDERS.get(module) ?? PROVIDERS.get(`${module} ${str(grains.get('os_family') ?? '')}`) ?? module
  },
})
