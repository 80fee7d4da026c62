import type { Args } from '../../../shared/data/params/params.ts'
import { optional, type Params, required } from '../../../shared/data/params/params.ts'
import { nonEmptyText, refine } from '../../../shared/data/params/types.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Context } from '../../api/context.ts'
import { defineFunction, type ExecutionFunction } from '../../api/function.ts'
import { containerEngine, type EngineWriter } from '../backend.ts'
import type { Fields } from '../engine/shapes.ts'
import { itemsIn, mapping } from '../options/forms.ts'
import type { EngineReader } from '../reader.ts'

export interface Engine extends EngineWriter {
  readonly read: EngineReader
}

export const CONTAINER = required(nonEmptyText, "The container's name or id.")
export const IMAGE = required(nonEmptyText, "The image's name or id.")

/** The engine wants each filter as a list of text. */
export const filtersOf = refine(mapping, mapping.label, (given): Fields => {
  const asText = (value: Parameters<typeof str>[0]): string => (typeof value === 'boolean' ? String(value) : str(value))
  return Object.fromEntries(
    Array.from(given, ([name, value]) => [str(name), (value === false ? [value] : itemsIn(value)).map(asText)]),
  )
})
export const FILTERS = optional(filtersOf, "The engine's filters, such as `{label: role=web}`.")

export function reading<P extends Params>(
  name: string,
  summary: string,
  params: P,
  run: (args: Args<P>, read: EngineReader, context: Context) => Promise<Plain | undefined>,
): ExecutionFunction<P> {
  return defineFunction({
    name: `docker.${name}`,
    summary,
    params,
    effect: 'reads',
    run: (args, context) => run(args, context.use(containerEngine).read, context),
  })
}

export function writing<P extends Params>(
  name: string,
  summary: string,
  params: P,
  run: (args: Args<P>, engine: Engine, context: Context) => Promise<Plain | undefined>,
): ExecutionFunction<P> {
  return defineFunction({
    name: `docker.${name}`,
    summary,
    params,
    effect: 'writes',
    run(args, context) {
      const { read, write } = context.use(containerEngine)
      return run(args, { ...write, read }, context)
    },
  })
}

/** Salt's names for when something was created. */
export function creationTimes(seconds: number): Fields {
  const local = new Date(seconds * 1000).toLocaleString('sv', { timeZoneName: 'short' })
  return { Time_Created_Epoch: seconds, Time_Created_Local: local }
}
