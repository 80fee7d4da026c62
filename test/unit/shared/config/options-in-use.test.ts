import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { DECLARED_OPTIONS } from '../../../../shared/config/load.ts'

const ROOT = join(import.meta.dirname, '../../../..')

/** Brine puts these into `opts` itself. */
const SET_BY_BRINE = ['__role', '__cli', 'fun', 'config_dir', 'conf_file', 'local', 'has_master_tops']
/** On a master nothing depends on these: it has no grain `master`, and its renders set `test` and `file_client` for themselves. */
const OF_NO_USE_TO_A_MASTER = ['master', 'test', 'file_client']

/** Python's `LocalClient` reads it from a master's options. */
const OF_NO_USE_TO_A_MINION = ['timeout']

/** The options that the source in these folders reads by name, rather than through a table of declarations. */
function readByName(...folders: string[]): string[] {
  const files = folders.flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' }).map((file) => join(ROOT, folder, file)),
  )
  const sources = files.filter((file) => /\.(ts|py)$/.test(file)).map((file) => readFileSync(file, 'utf8'))
  const reads = /(?:opts(?:__)?(?:\.get\(|\.has\(|\[)|'config\.(?:get|option)', \[)['"](\w+)['"]/g
  const names = sources.flatMap((source) => Array.from(source.matchAll(reads), ([, name]) => name as string))
  return [...new Set(names)].filter((name) => !SET_BY_BRINE.includes(name))
}

test.each([
  ['minion', OF_NO_USE_TO_A_MINION],
  ['master', OF_NO_USE_TO_A_MASTER],
] as const)('every option that a %s reads is declared, and so draws no warning', (role, exempt: readonly string[]) => {
  const read = readByName(role, 'shared', 'modules', 'states')
  expect(read).toContain('backup_mode')
  expect(read.filter((name) => !(name in DECLARED_OPTIONS[role]) && !exempt.includes(name))).toEqual([])
})
