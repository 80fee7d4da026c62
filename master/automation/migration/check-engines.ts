import type { InspectedConfig } from '../../../shared/config/load.ts'
import { enginesOf } from '../../../shared/config/python-options.ts'
import type { Gap } from './gaps.ts'
import { placeOfOption } from './installation.ts'
import type { Setting } from './setting.ts'
import type { PythonFile } from './tree-code.ts'

/** Checks the option `engines`. Gives the modules that it names, each with the minions that depend on it. */
export function checkEngines({ installation, code, gaps }: Setting): Map<PythonFile, string[]> {
  const used = new Map<PythonFile, string[]>()
  function check({ opts, files }: InspectedConfig, side: Gap['side'], ids: readonly string[]): void {
    for (const { name, module } of enginesOf(opts)) {
      const file = code[side].files.find(({ kind, names }) => kind === 'engines' && names.includes(module))
      if (file !== undefined) {
        used.set(file, [...(used.get(file) ?? []), ...ids])
        continue
      }
      const problem = `The engine '${module}' is not a module in _engines or engines_dirs`
      const place = placeOfOption(files, 'engines', name)
      gaps.add({ side, weight: 'fault', problem, place, lacks: { kind: 'engine', name: module } }, ids)
    }
  }
  if (installation.master !== undefined) check(installation.master, 'master', [])
  for (const { id, config } of installation.minions) if (config !== undefined) check(config, 'minions', [id])
  return used
}
