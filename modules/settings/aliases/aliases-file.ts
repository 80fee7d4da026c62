import { bareLines, joinLines } from '../../../shared/base/text/lines.ts'
import { oneOrMore, refine } from '../../../shared/data/params/types.ts'
import { line, word } from '../../api/argument-types.ts'
import { runChecked } from '../../process/run-tool.ts'
import { which } from '../../process/which.ts'
import { configuredFile } from '../configured-file.ts'

export const aliasesFile = configuredFile('aliases.file', async () => {
  if (which('newaliases') !== undefined) await runChecked(['newaliases'])
})

export const aliasName = refine(word, 'the name of a mail alias', (name) => (/[:#]/.test(name) ? undefined : name))

export const aliasTarget = refine(
  oneOrMore(line),
  'one or more recipients, on one line and without a comment',
  (targets) => {
    const target = targets.join(', ').trim()
    return /^$|(^|\s)#/.test(target) ? undefined : target
  },
)

interface Entry {
  /** Undefined for a comment or an empty line. */
  readonly name?: string
  readonly target: string
  /** With the space before it. */
  readonly comment: string
  /** The indented lines that carry on the target, with any comments between them. */
  readonly continued: string[]
}

export function listAliases(text: string): Map<string, string> {
  return new Map(
    parse(text).flatMap(({ name, target, continued }) =>
      name === undefined
        ? []
        : [
            [
              name,
              [target, ...continued]
                .map((part) => part.trim())
                .filter((part) => part !== '' && !part.startsWith('#'))
                .join(' '),
            ],
          ],
    ),
  )
}

export function setAlias(text: string, name: string, target: string): string {
  if (listAliases(text).get(name) === target) return text
  const entries = parse(text)
  const first = entries.find((entry) => entry.name === name)
  const wanted = { name, target, comment: first?.comment ?? '', continued: [] }
  if (first === undefined) return format([...entries, wanted])
  return format(entries.flatMap((entry) => (entry === first ? wanted : entry.name === name ? [] : entry)))
}

export function removeAlias(text: string, name: string): string {
  return listAliases(text).has(name) ? format(parse(text).filter((entry) => entry.name !== name)) : text
}

function parse(text: string): Entry[] {
  const entries: Entry[] = []
  for (const each of bareLines(text)) {
    const [, name, target = '', comment = ''] = /^([^\s:#][^:#]*):\s*(.*?)(\s+#.*)?$/.exec(each) ?? []
    const continues = /^\s+[^\s#]/.test(each) ? entries.findLast((entry) => entry.name !== undefined) : undefined
    if (name !== undefined) entries.push({ name: name.trimEnd(), target, comment, continued: [] })
    else if (continues !== undefined) {
      const between = entries.splice(entries.lastIndexOf(continues) + 1)
      continues.continued.push(...between.map((entry) => entry.comment), each)
    } else entries.push({ target, comment: each.trimEnd(), continued: [] })
  }
  return entries
}

/** Like Salt, this leaves one space after every colon. */
function format(entries: readonly Entry[]): string {
  return joinLines(
    entries.flatMap(({ name, target, comment, continued }) => [
      name === undefined ? comment : `${name}: ${target}${comment}`,
      ...continued,
    ]),
  )
}
