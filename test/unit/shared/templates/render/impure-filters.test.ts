import { expect, test } from 'vitest'
import { scratch } from '../../../../support/scratch.ts'
import { tree } from './support.ts'

async function impurely(expression, variables) {
  const { text, impure } = tree()
  const output = await text(`{{ ${expression} }}`, variables)
  expect(impure).not.toEqual([])
  return output
}

test.each([
  ['12 | random_str', /^[\w+/]{12}$/],
  ['1000 | random_hash', /^[\da-f]{32}$/],
  ["1000 | rand_str('sha1')", /^[\da-f]{40}$/],
  ["'AC:DE:48' | gen_mac", /^AC:DE:48(:[\dA-F]{2}){3}$/],
  ['[1, 2, 3] | random_shuffle | sort', /^\[1, 2, 3]$/],
  ['[1, 2, 3] | random_sample(2) | unique | length', /^2$/],
  ['none | strftime', /^\d{4}-\d\d-\d\d$/],
  ["'3 days ago' | strftime < 'today' | strftime < '+1 week' | strftime", /^True$/],
  ["['root' | get_uid, 'no-such-user' | get_uid, '--help' | get_uid]", /^\[0, None, None]$/],
  ["'127.0.0.1' | dns_check(80)", /^127\.0\.0\.1$/],
])('%s', async (expression, pattern) => expect(await impurely(expression)).toMatch(pattern))

test.each([
  ['empty', '[True, True, False]'],
  ['text', '[False, True, False]'],
  ['binary', '[False, False, True]'],
  ['missing', '[False, False, False]'],
])('a file that is %s', async (name, expected) => {
  const folder = scratch({ empty: '', text: `x${'é'.repeat(3000)}`, binary: Uint8Array.of(1, 0, 2) })
  expect(
    await impurely('[path | is_empty, path | is_text_file, path | is_bin_file]', { path: `${folder}/${name}` }),
  ).toBe(expected)
})

test('list_files lists a folder and all that is below it', async () => {
  const folder = scratch({ 'a/b': '' })
  expect(await impurely("folder | list_files | join(' ')", { folder })).toBe(`${folder} ${folder}/a ${folder}/a/b`)
})

test('a seeded shuffle is pure', async () => {
  const { text, impure } = tree()
  await text("{{ [1, 2] | random_shuffle(seed='web1') }}")
  expect(impure).toEqual([])
})
