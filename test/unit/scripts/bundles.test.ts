import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'

const carrying = (code: RegExp) =>
  ['brine-call', 'brine-run', 'brine-minion', 'brine-master', 'brine'].filter((bundle) =>
    code.test(readFileSync(join(import.meta.dirname, '../../../dist/code', `${bundle}.js`), 'utf8')),
  )

// One stray import brings in the whole library, which an idle daemon then holds in memory.
test('only the programs that run states carry them', () => {
  expect(carrying(/name: ?["']file\.managed["']/)).toEqual(['brine-call', 'brine-run'])
})

test('neither the minion nor brine carries Jinja', () => {
  expect(carrying(/function renderJinja\b/)).toEqual(['brine-call', 'brine-run', 'brine-master'])
})
