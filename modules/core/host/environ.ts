import { optional, required } from '../../../shared/data/params/params.ts'
import { mapOf, oneOrMore, text } from '../../../shared/data/params/types.ts'
import { defineFunction } from '../../api/function.ts'
import { DEFAULT, orDefault } from '../data/lookup.ts'
import { readVariable, SETENV_PARAMS, variableValue, wantedVariables } from './variables.ts'

const KEY = required(text, 'The name of the variable.')

function setVariables(wanted: Map<string, string | null>): Map<string, string | null> {
  for (const [name, value] of wanted) {
    if (value === null) delete process.env[name]
    else process.env[name] = value
  }
  return wanted
}

export const get = defineFunction({
  name: 'environ.get',
  summary: 'Gives an environment variable.',
  effect: 'reads',
  params: { key: KEY, default: DEFAULT },
  run: (args) => orDefault(readVariable(args.key), args.default),
})

export const hasValue = defineFunction({
  name: 'environ.has_value',
  summary: 'Tells whether an environment variable is set.',
  effect: 'reads',
  params: { key: KEY, value: optional(text, 'The value that it must have.') },
  run: ({ key, value }) => (value === undefined ? readVariable(key) !== undefined : readVariable(key) === value),
})

export const item = defineFunction({
  name: 'environ.item',
  summary: 'Gives some environment variables, by name.',
  effect: 'reads',
  params: { keys: required(oneOrMore(text), 'Their names.'), default: DEFAULT },
  run: (args) => new Map(args.keys.map((key) => [key, orDefault(readVariable(key), args.default)])),
})

export const items = defineFunction({
  name: 'environ.items',
  summary: 'Gives all environment variables.',
  effect: 'reads',
  params: {},
  run: () => new Map(Object.entries(process.env).map(([name, value = '']) => [name, value])),
})

export const setval = defineFunction({
  name: 'environ.setval',
  summary: 'Sets an environment variable for the rest of the job.',
  effect: 'writes',
  params: {
    key: KEY,
    val: required(variableValue, 'Its value.'),
    false_unsets: SETENV_PARAMS.false_unsets,
    permanent: SETENV_PARAMS.permanent,
  },
  run: (args) => setVariables(wantedVariables(new Map([[args.key, args.val]]), args)).get(args.key),
})

export const setenv = defineFunction({
  name: 'environ.setenv',
  summary: 'Sets environment variables for the rest of the job.',
  effect: 'writes',
  params: { environ: required(mapOf(variableValue), 'Names and values.'), ...SETENV_PARAMS },
  run(args, { log }) {
    if (args.update_minion) log.warning('update_minion has no effect: the variables last only until the job ends')
    return setVariables(wantedVariables(args.environ, args))
  },
})
