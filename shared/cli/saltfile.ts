import { existsSync } from 'node:fs'
import { BrineError } from '../base/errors/brine-error.ts'
import { readTrustedYaml } from '../config/config-files.ts'
import { dict, readAs } from '../data/params/types.ts'
import { Dict } from '../data/values/dict.ts'
import { str } from '../data/values/repr.ts'

/** A Saltfile names the option that a flag sets, which for most is the flag's own name. */
const FLAG_OF_OPTION = new Map([
  ['log_level_logfile', 'log-file-level'],
  ['key_logfile', 'log-file'],
  ['pidfile', 'pid-file'],
  ['state_output_diff', 'output-diff'],
])

/** What a Saltfile sets for one of Salt's commands, as flags. */
export function saltfileFlags(path: string, command: string): string[] {
  if (!existsSync(path)) throw new BrineError('not_found', `there is no Saltfile ${path}`)
  const section = readAs(dict, readTrustedYaml(path).get(command) ?? new Dict(), `${path}: '${command}'`)
  return [...section].flatMap(([name, value]) => {
    if (value === false || value === null) return []
    const flag = `--${FLAG_OF_OPTION.get(str(name)) ?? str(name).replaceAll('_', '-')}`
    return value === true ? flag : `${flag}=${str(value)}`
  })
}
