import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { dict, oneOrMore, readAs } from '../../../shared/data/params/types.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { absolutePath } from '../../api/argument-types.ts'
import { splitConfig } from './params.ts'

const SELECTOR_SOURCES = ['pillar', 'grains', 'opts'] as const

/** Such as `grains:role`, with the configuration files for each value that it may have. */
export interface Selector {
  readonly source: (typeof SELECTOR_SOURCES)[number]
  readonly path: string
  readonly choices: readonly { readonly value: Value; readonly files: readonly string[] }[]
}

export interface StackConfig {
  readonly files: readonly string[]
  readonly selectors: readonly Selector[]
}

export function readStackConfig(label: string, config: Value): StackConfig {
  const [positional, named] = splitConfig(config)
  const paths = (value: Value) => readAs(oneOrMore(absolutePath), value, `a configuration file of ${label}`)
  const selectors = Array.from(named, ([key, choices]): Selector => {
    const [written, path = ''] = str(key).split(/:(.*)/s)
    const source = SELECTOR_SOURCES.find((each) => each === written)
    if (source === undefined || path === '')
      throw new BrineError('invalid', `${label}: '${str(key)}' must be pillar:KEY, grains:KEY or opts:KEY`)
    const byValue = readAs(dict, choices, `'${str(key)}' of ${label}`)
    return { source, path, choices: Array.from(byValue, ([value, files]) => ({ value, files: paths(files) })) }
  })
  return { files: paths(positional), selectors }
}
