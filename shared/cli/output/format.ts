import { BrineError } from '../../base/errors/brine-error.ts'
import type { OutputOptions } from '../../config/output-options.ts'
import type { Value } from '../../data/values/value.ts'

/**
 * Turns `{minion: result}`, or a runner's bare result, into whole lines. Whatever the data holds, the only control
 * sequences in the text are the outputter's own colours.
 */
type Outputter = (data: Value, options?: OutputOptions) => string

// Each is loaded on demand, because a command's start-up is most of the time that a ping takes.
const OUTPUTTERS = new Map<string, () => Promise<Outputter>>([
  ['nested', async () => (await import('./nested.ts')).formatNested],
  ['highstate', async () => (await import('./highstate.ts')).formatHighstate],
  ['json', async () => (await import('./json.ts')).formatJson],
  ['yaml', async () => (await import('./yaml.ts')).formatYaml],
  ['txt', async () => (await import('./plain.ts')).formatTxt],
  ['raw', async () => (await import('./plain.ts')).formatRaw],
  ['newline_values_only', async () => (await import('./plain.ts')).formatValuesOnly],
  ['pprint', async () => (await import('./plain.ts')).formatPretty],
  ['table', async () => (await import('./table.ts')).formatTable],
  ['key', async () => (await import('./key.ts')).formatKeys],
  ['quiet', async () => () => ''],
])

export const OUTPUTTER_NAMES: readonly string[] = [...OUTPUTTERS.keys()]

export async function loadOutputter(name: string): Promise<Outputter> {
  const load = OUTPUTTERS.get(name)
  if (load === undefined)
    throw new BrineError('invalid', `there is no outputter '${name}'; choose from ${OUTPUTTER_NAMES.join(', ')}`)
  return load()
}
