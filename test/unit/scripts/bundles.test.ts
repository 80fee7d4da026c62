import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'

const hasStates = (bundle: string) =>
  /name: ?["']file\.managed["']/.test(
    readFileSync(join(import.meta.dirname, '../../../dist/code', `${bundle}.js`), 'utf8'),
  )

// One stray import brings in the whole library, which an idle daemon then holds in memory.
test('only the programs that run states carry them', () => {
  expect(['brine-call', 'brine-run', 'brine-minion', 'brine-master', 'brine'].filter(hasStates)).toEqual([
    'brine-call',
    'brine-run',
  ])
})
