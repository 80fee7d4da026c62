import { existsSync } from 'node:fs'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { readTrustedYaml } from '../../shared/config/config-files.ts'
import { dict, readAs } from '../../shared/data/params/types.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'

/** The command keeps no log of its own. */
const WITHOUT_EFFECT = ['log_file', 'log_level_logfile']

/** What a Saltfile sets for `salt`, as flags. */
export function saltfileFlags(path: string): string[] {
  if (!existsSync(path)) throw new BrineError('not_found', `there is no Saltfile ${path}`)
  const section = readAs(dict, readTrustedYaml(path).get('salt') ?? new Dict(), `${path}: 'salt'`)
  return [...section].flatMap(([name, value]) => {
    if (WITHOUT_EFFECT.includes(str(name)) || value === false || value === null) return []
    const flag = `--${str(name).replaceAll('_', '-')}`
    return value === true ? flag : `${flag}=${str(value)}`
  })
}
