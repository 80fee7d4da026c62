import { normalizeText } from '../../../shared/base/text/lines.ts'

const QUOTED_NAME = /(['"])(\w+)\1/g
const VIRTUAL_BODY = /^def[ \t]+__virtual__\b(.*(?:\n(?:[ \t#].*)?)*)/m

/**
 * The names that a Python file may take besides its own, read from its text so that Python need not start to learn
 * that a file has nothing to do with a call. It errs towards too many: loading the file settles the matter.
 */
export function virtualNames(source: string): string[] {
  const text = normalizeText(source)
  const returned = (VIRTUAL_BODY.exec(text)?.[1] ?? '').match(/\breturn\b[ \t]*(?:\([^)]*\))?.*/g)?.join('\n') ?? ''
  const variables = new Set(['__virtualname__', '__virtual_aliases__', ...(returned.match(/\w+/g) ?? [])])
  const assigned = [...text.matchAll(/^[ \t]*(\w+)[ \t]*(?::[^=\n]+)?=[ \t]*([([][^)\]]*|.*)/gm)]
    .filter(([, variable = '']) => variables.has(variable))
    .map(([, , value]) => value)
  return [...new Set(Array.from([returned, ...assigned].join('\n').matchAll(QUOTED_NAME), ([, , name = '']) => name))]
}
