import { readdirSync, readFileSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { parse } from 'yaml'
import { expectChange, expectNoChange, expectRefusal } from '../../../../support/contract.ts'
import { sandbox } from './sandbox.ts'

/*
 * Each file in cases/ is named after a state. A case's `changes` and `files` are those that Salt 3006 gave, unless it
 * has `unlikeSalt`, which says what Salt does instead. A case with neither `changes` nor `error` has nothing to do.
 * `error` is Brine's own.
 */
const folder = new URL('cases/', import.meta.url)

for (const file of readdirSync(folder)) {
  const fun = file.replace('.yaml', '')
  describe(fun, () => {
    for (const [title, each] of Object.entries(parse(readFileSync(new URL(file, folder), 'utf8')))) {
      test(title, async () => {
        const pillar = { 'data.sls': JSON.stringify(each.pillar ?? {}) }
        const host = sandbox(each.given, { tree: each.tree, pillar, grains: { role: 'web' } })
        const subject = host.state(fun, { name: '/ROOT/f', ...each.args })
        if (each.error !== undefined) expect((await expectRefusal(subject)).comment).toContain(each.error)
        else if (each.changes === undefined) await expectNoChange(subject)
        else {
          expect((await expectChange(subject, each)).changes).toEqual(each.changes)
          expect(host.picture()).toEqual(each.files)
        }
      })
    }
  })
}
