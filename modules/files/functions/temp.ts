import { randomBytes } from 'node:crypto'
import { mkdir, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { resolve } from 'node:path'
import { defaulted, optional } from '../../../shared/data/params/params.ts'
import { text } from '../../../shared/data/params/types.ts'
import { defineFunction } from '../../api/function.ts'

function temporary(name: string, what: string, create: (path: string) => Promise<unknown>) {
  return defineFunction({
    name: `temp.${name}`,
    summary: `Make a private, empty ${what} with a new name, and give its path. Nothing removes it.`,
    effect: 'writes',
    params: {
      suffix: defaulted(text, '', 'The end of its name.'),
      prefix: defaulted(text, 'tmp', 'The start of its name.'),
      parent: optional(text, "The folder to make it in. By default the system's for temporary files."),
    },
    async run({ suffix, prefix, parent = tmpdir() }) {
      const path = resolve(parent, prefix + randomBytes(8).toString('hex') + suffix)
      await create(path)
      return path
    },
  })
}

export const dir = temporary('dir', 'folder', (path) => mkdir(path, { mode: 0o700 }))
export const file = temporary('file', 'file', (path) => writeFile(path, '', { flag: 'wx', mode: 0o600 }))
