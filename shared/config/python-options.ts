import { existsSync } from 'node:fs'
import { defaulted, optional, type Params } from '../data/params/params.ts'
import { either, flag, oneOrMore, text } from '../data/params/types.ts'
import type { Dict } from '../data/values/dict.ts'
import { readOptions } from './read-options.ts'

/** Where Salt's packages put their interpreter. */
export const PACKAGED_SALT_PYTHON = '/opt/saltstack/salt/bin/python3'

/** What to do about something that only Salt has, where there is no Salt. */
export const INSTALL_SALT = 'install Salt, or set salt_python to a Python that has it'

export const PYTHON_OPTIONS = {
  salt_python: defaulted(
    either(flag, text),
    true,
    `A Python that has Salt, which supplies whatever is not built in. \`True\` is \`${PACKAGED_SALT_PYTHON}\` if that exists, and \`False\` is none.`,
  ),
  module_dirs: optional(oneOrMore(text), "More folders for Salt's loader, each with subfolders such as `states`."),
} satisfies Params

/** The interpreter that `salt_python` stands for at this moment, if any. Nothing is started. */
export function saltPythonOf(opts: Dict): string | undefined {
  const setting = readOptions({ salt_python: PYTHON_OPTIONS.salt_python }, opts).salt_python
  if (setting === true) return existsSync(PACKAGED_SALT_PYTHON) ? PACKAGED_SALT_PYTHON : undefined
  return setting || undefined
}
