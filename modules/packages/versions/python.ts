import { BrineError } from '../../../shared/base/errors/brine-error.ts'

/** A PEP 440 version. Missing parts hold the values that make them sort rightly. */
interface Version {
  readonly epoch: number
  readonly release: readonly number[]
  /** The stage (development alone, a, b, rc, final) and its number. */
  readonly pre: readonly [number, number]
  readonly post: number
  readonly dev: number
  readonly local: string
}

const VERSION =
  /^v?(?:(\d+)!)?(\d+(?:\.\d+)*)(?:[-_.]?(a|b|c|rc|alpha|beta|pre|preview)[-_.]?(\d*))?(?:-(\d+)|[-_.]?(?:post|rev|r)[-_.]?(\d*))?(?:[-_.]?dev[-_.]?(\d*))?(?:\+([a-z0-9_.-]+))?$/
const STAGES = new Map(Object.entries({ a: 1, alpha: 1, b: 2, beta: 2, c: 3, rc: 3, pre: 3, preview: 3 }))
const FINAL = 4
const NOT_DEV = Number.MAX_SAFE_INTEGER

/** Whether an installed version meets specifiers such as `>=1.2,<2` or `~=1.4`. */
export function satisfiesSpecifiers(installed: string, specifiers: string): boolean {
  return (specifiers.match(/[^,]+/g) ?? []).every((specifier) => {
    const [, operator, written = ''] = /^\s*(===|[=!~]=|[<>]=?)\s*(\S+)\s*$/.exec(specifier) ?? []
    if (operator === '===') return installed.toLowerCase() === written.toLowerCase()
    const wanted = parse(written.replace(/\.\*$/, ''))
    if (operator === undefined || wanted === undefined)
      throw new BrineError('invalid', `'${specifier.trim()}' is not a version specifier, such as '==1.2' or '>=1.2'`)
    const version = parse(installed)
    return version !== undefined && holds(version, operator, wanted, written.endsWith('.*'))
  })
}

function holds(version: Version, operator: string, wanted: Version, wildcard: boolean): boolean {
  const order = compare(version, wanted)
  const sharesPrefix = (parts: number) => compareNumbers(prefix(version, parts), prefix(wanted, parts)) === 0
  const equal = wildcard
    ? sharesPrefix(wanted.release.length)
    : order === 0 && [version.local, ''].includes(wanted.local)
  switch (operator) {
    case '==':
      return equal
    case '!=':
      return !equal
    case '~=':
      return order >= 0 && sharesPrefix(wanted.release.length - 1)
    case '<':
      return order < 0 && !isPreReleaseOf(version, wanted)
    case '>':
      return order > 0 && !isPostReleaseOf(version, wanted)
    default:
      return operator === '<=' ? order <= 0 : order >= 0
  }
}

function isPreReleaseOf(version: Version, final: Version): boolean {
  const earliest: Version = { ...final, pre: final.post < 0 ? [0, 0] : final.pre, dev: 0 }
  return final.pre[0] === FINAL && final.dev === NOT_DEV && compare(version, earliest) >= 0
}

function isPostReleaseOf(version: Version, base: Version): boolean {
  return version.post >= 0 && compare({ ...version, post: -1, dev: NOT_DEV }, base) === 0
}

function parse(text: string): Version | undefined {
  const [, epoch = '0', release, stage = '', stageNumber = '', dashPost, post = dashPost, dev, local = ''] =
    VERSION.exec(text.toLowerCase()) ?? []
  if (release === undefined) return undefined
  return {
    epoch: Number(epoch),
    release: release.split('.').map(Number),
    pre: [STAGES.get(stage) ?? (dev !== undefined && post === undefined ? 0 : FINAL), Number(stageNumber)],
    post: Number(post ?? -1),
    dev: Number(dev ?? NOT_DEV),
    local,
  }
}

function prefix({ epoch, release }: Version, parts: number): number[] {
  return [epoch, ...Array.from({ length: parts }, (_, index) => release[index] ?? 0)]
}

function compare(a: Version, b: Version): number {
  const parts = Math.max(a.release.length, b.release.length)
  const key = (version: Version) => [...prefix(version, parts), ...version.pre, version.post, version.dev]
  return compareNumbers(key(a), key(b))
}

function compareNumbers(a: readonly number[], b: readonly number[]): number {
  return a.map((part, index) => part - (b[index] ?? 0)).find((difference) => difference !== 0) ?? 0
}
