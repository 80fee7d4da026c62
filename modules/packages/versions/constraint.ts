import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { fnmatch } from '../../../shared/data/python/glob.ts'

export type CompareVersions = (a: string, b: string) => number

interface MatchOptions {
  /** Left out, epochs are ignored where the constraint asks for equality and names no epoch. */
  readonly ignoreEpoch?: boolean
  /** Lets a later version stand for an exact one. */
  readonly allowUpdates?: boolean
}

const OPERATORS = new Map<string, (order: number) => boolean>([
  ['', (order) => order === 0],
  ['=', (order) => order === 0],
  ['==', (order) => order === 0],
  ['!=', (order) => order !== 0],
  ['<', (order) => order < 0],
  ['<<', (order) => order < 0],
  ['<=', (order) => order <= 0],
  ['>', (order) => order > 0],
  ['>>', (order) => order > 0],
  ['>=', (order) => order >= 0],
])

/** Whether a version meets a constraint such as `1.2-3`, `1.2*` or `>=1.2, <2`. */
export function versionMatcher(
  constraint: string,
  compare: CompareVersions,
  { ignoreEpoch, allowUpdates = false }: MatchOptions = {},
): (version: string) => boolean {
  const conditions = constraint.split(',')
  const tests = conditions.map((condition) => {
    const [, operator = '', wanted] = /^\s*([!<>=]*)\s*([^\s!<>=]+)\s*$/.exec(condition) ?? []
    const holds = OPERATORS.get(operator)
    if (wanted === undefined || holds === undefined)
      throw new BrineError('invalid', `'${constraint}' is not a version, or a comparison such as '>=1.2'`)
    const exact = /^=*$/.test(operator)
    const strip = (ignoreEpoch ?? !/[<>:]/.test(condition)) ? withoutEpoch : (version: string) => version
    return (version: string) => {
      const order = compare(strip(version), strip(wanted))
      if (!exact) return holds(order)
      return (
        order === 0 || fnmatch(strip(version), strip(wanted)) || (allowUpdates && conditions.length === 1 && order > 0)
      )
    }
  })
  return (version) => tests.every((test) => test(version))
}

export function withoutEpoch(version: string): string {
  return version.replace(/^\d+:/, '')
}
