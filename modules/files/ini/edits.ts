import { defaulted } from '../../../shared/data/params/params.ts'
import { flag, text } from '../../../shared/data/params/types.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { ENCODING_PARAMS } from '../text/encoding.ts'
import type { IniDocument, IniSection } from './document.ts'

export const INI_PARAMS = {
  separator: defaulted(text, '=', 'What stands between a key and its value.'),
  encoding: ENCODING_PARAMS.encoding,
}

export const NO_SPACES_PARAM = defaulted(flag, false, 'Writes no spaces around the separator.')

export type IniChanges = Map<string, Plain>

/**
 * A dict in `wanted` is a section, and any other value an option before the first. `strict` removes all the rest, except
 * what one of `kept` has, which are of the same form.
 */
export function setOptions(ini: IniDocument, wanted: Dict, strict = false, kept: readonly Dict[] = []): IniChanges {
  const keptSections = (name: string): Dict[] =>
    kept.flatMap((each) =>
      [...each].flatMap(([key, body]) => (str(key) === name && body instanceof Dict ? [body] : [])),
    )
  const isStrayAmong = (bodies: readonly Dict[]) => (key: string) =>
    strict && !bodies.some((body) => body.keys().some((each) => str(each) === key))
  const sections = new Map(
    [...wanted].flatMap(([name, body]) => (body instanceof Dict ? [[str(name), body] as const] : [])),
  )
  const changes = setInSection(
    ini.top,
    [...wanted].filter(([, value]) => !(value instanceof Dict)),
    isStrayAmong(kept),
  )
  for (const [name, section] of ini.sections) {
    if (!strict || sections.has(name)) continue
    if (keptSections(name).length > 0) {
      sections.set(name, new Dict())
      continue
    }
    changes.set(name, { before: section.options(), after: null })
    ini.sections.delete(name)
  }
  for (const [name, body] of sections) {
    const isNew = !ini.sections.has(name)
    const inSection = setInSection(ini.section(name), [...body], isStrayAmong(keptSections(name)))
    if (isNew) changes.set(name, { before: null, after: ini.section(name).options() })
    else if (inSection.size > 0) changes.set(name, inSection)
  }
  return changes
}

function setInSection(
  section: IniSection,
  entries: readonly [Value, Value][],
  isStray: (key: string) => boolean,
): IniChanges {
  const changes: IniChanges = new Map()
  const wanted = new Map(entries.map(([key, value]) => [str(key), str(value)]))
  const current = section.options()
  for (const key of current.keys())
    if (!wanted.has(key) && isStray(key)) changes.set(key, { before: section.remove(key), after: null })
  for (const [key, after] of wanted) {
    const before = current.get(key)
    if (before !== undefined && withoutSpacing(before) === withoutSpacing(after)) continue
    section.set(key, after)
    changes.set(key, { before: before ?? null, after })
  }
  return changes
}

/** The space around a value and the indent of its further lines are layout, and no difference. */
function withoutSpacing(value: string): string {
  return value
    .split('\n')
    .map((line) => line.trim())
    .filter(Boolean)
    .join('\n')
}
