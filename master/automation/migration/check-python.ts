import { existsSync } from 'node:fs'
import { isAbsolute, join } from 'node:path'
import { shownPath } from '../../../modules/extensions/sync/synced-modules.ts'
import { mentionsIn } from '../../../states/lint/mentions.ts'
import type { Gap } from './gaps.ts'
import { checkBuiltIn, dryContext, gapOf, type Setting } from './setting.ts'
import type { PythonFile, TreeCode } from './tree-code.ts'

interface Use {
  readonly side: Gap['side']
  readonly code: TreeCode
  /** The minions that come to use a module, or undefined if nothing known does. */
  usersOf(module: PythonFile): Iterable<string> | undefined
}

/** Checks what the tree's Python imports and calls. */
export async function checkPython(
  { side, code, usersOf }: Use,
  saltPython: string | undefined,
  setting: Setting,
): Promise<void> {
  const context = dryContext(setting, code, { opts: setting.installation.server.opts })
  for (const module of code.files) {
    const { path, text, fault, missing } = module
    const file = await originOf(module, setting)
    const users = usersOf(module)
    const add = (weight: Gap['weight'], gap: Omit<Gap, 'side' | 'weight'>): void =>
      setting.gaps.add({ ...gap, side, weight: users === undefined ? 'unreached' : weight }, users)

    if (fault !== undefined)
      add('fault', {
        problem: `It does not load: ${fault.message}`,
        place: { file, line: fault.line },
        advice: 'Mend it.',
      })
    const others = missing.filter((name) => !name.startsWith('salt.'))
    const nowhere =
      saltPython === undefined || others.length === 0 ? others : await code.missingUnder(saltPython, module)
    for (const name of missing) {
      const place = { file, line: lineOfImport(name, text) }
      if (others.includes(name) && nowhere.includes(name)) {
        const problem = `It imports '${name}', which no Python on this host has`
        const where = side === 'master' ? 'on the master' : 'on each of these minions'
        add('doubt', { problem, place, advice: `See that python3 or Salt's Python has it ${where}.` })
      } else
        add('fault', {
          problem: `It needs '${name}', which Brine does not supply`,
          place,
          lacks: { kind: 'import', name },
        })
    }
    for (const mention of mentionsIn(shownPath(module), text)) {
      // In a runner, `__salt__` holds runners.
      if (module.kind === 'runners') continue
      for (const finding of await checkBuiltIn(mention, path, context)) add('fault', gapOf(finding, file))
    }
  }
}

async function originOf({ path }: PythonFile, { states, installation }: Setting): Promise<string> {
  if (isAbsolute(path)) return path
  for (const saltenv of await states.source.environments()) {
    const file = (await states.get(`_${path}`, saltenv))?.file
    if (file !== undefined) return file
  }
  const folder = installation.server.opts.get('extension_modules')
  return typeof folder === 'string' && existsSync(join(folder, path)) ? join(folder, path) : `_${path}`
}

/** The line that names most of a dotted name, which may be in a file that this one imports. */
function lineOfImport(name: string, text: string): number | undefined {
  const lines = text.split('\n')
  const last = name.split('.').at(-1) ?? name
  const isImport = (line: string) => /^\s*(import|from)\s/.test(line)
  const tests = [
    (line: string) => isImport(line) && line.includes(name),
    (line: string) => isImport(line) && line.includes(last),
    (line: string) => line.includes(last),
  ]
  return tests.map((test) => lines.findIndex(test) + 1).find((line) => line > 0)
}
