import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { defaulted } from '../../../shared/data/params/params.ts'
import { flag, text, type ValueType } from '../../../shared/data/params/types.ts'

export const variableValue: ValueType<string | false> = {
  label: 'text or False',
  read: (value) => (value === false ? value : text.read(value)),
}

export const SETENV_PARAMS = {
  false_unsets: defaulted(flag, false, 'False removes a variable, rather than making it empty.'),
  clear_all: defaulted(flag, false, 'Treats every variable that is not named as False.'),
  update_minion: defaulted(flag, false, 'Draws a warning: the variables last only until the job ends.'),
  permanent: defaulted(flag, false, 'Has no effect on Linux.'),
}

/** What each variable is to become, with None for one to remove. */
export function wantedVariables(
  given: ReadonlyMap<string, string | false>,
  { false_unsets, clear_all }: { false_unsets: boolean; clear_all?: boolean },
): Map<string, string | null> {
  for (const [name, value] of given)
    if (!/^[^=\0]+$/.test(name) || String(value).includes('\0'))
      throw new BrineError('invalid', 'an environment variable needs a name without `=`, and cannot hold a NUL')
  const cleared = false_unsets ? null : ''
  const names = [...(clear_all ? Object.keys(process.env) : []), ...given.keys()]
  return new Map(
    names.map((name) => {
      const value = given.get(name) ?? false
      return [name, value === false ? cleared : value]
    }),
  )
}

export function readVariable(name: string): string | undefined {
  return Object.hasOwn(process.env, name) ? process.env[name] : undefined
}
