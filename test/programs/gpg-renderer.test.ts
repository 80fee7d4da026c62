import { execFileSync } from 'node:child_process'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { tree } from '../unit/shared/templates/render/support.ts'

const keyrings = { own: '', empty: '' }

const gpg = (args, input) =>
  execFileSync('gpg', ['--homedir', keyrings.own, '--batch', '--quiet', ...args], {
    input,
    encoding: 'utf8',
    stdio: 'pipe',
  })
const encrypt = (secret) => gpg(['--armor', '--encrypt', '--recipient', 'pillar'], secret)
const block = (secret) => `|\n${encrypt(secret).replace(/^(?=.)/gm, '    ')}`
const withKeys = (gpg_keydir = keyrings.own) => tree({}, { gpg_keydir })

beforeAll(() => {
  for (const name of Object.keys(keyrings)) keyrings[name] = mkdtempSync(join(tmpdir(), 'brine-gpg-'))
  gpg(['--passphrase', '', '--quick-generate-key', 'pillar', 'future-default'])
})

afterAll(() => {
  for (const folder of Object.values(keyrings)) {
    execFileSync('gpgconf', ['--homedir', folder, '--kill', 'all'])
    rmSync(folder, { recursive: true, force: true })
  }
})

test('decrypts values at any depth, and reports each secret', async () => {
  const { data, impure, scope } = withKeys()
  const secrets = []
  scope.noteSecret = (bytes) => secrets.push(Buffer.from(bytes).toString())
  expect(await data(`#!yaml|gpg\nplain: "x\\n"\nlist:\n  - ${block('hunter2\n')}`)).toBe(
    "{'plain': 'x\\n', 'list': ['hunter2']}",
  )
  expect(secrets).toEqual(['hunter2\n'])
  expect(impure).not.toEqual([])
})

test('takes a message on one line, and keeps binary secrets as bytes', async () => {
  const line = encrypt(Uint8Array.of(255, 0)).trim().replaceAll('\n', '\\n')
  expect(await withKeys().data(`#!yaml|gpg\nkey: ${line}`)).toBe("{'key': b'\\xff\\x00'}")
})

test('decrypts text before it is parsed', async () => {
  expect(await withKeys().data(`#!gpg|yaml\n${encrypt('a: hunter2')}`)).toBe("{'a': 'hunter2'}")
})

test('bad YAML in a secret points at the message, and is not quoted', async () => {
  const error = await withKeys()
    .sls(`#!gpg|yaml\n${encrypt('hunter2: 1\nhunter2: 2')}`)
    .catch((thrown) => thrown)
  expect(error.message).toMatch(/^a.sls:2: duplicate key\n/)
  expect(error.message).not.toContain('hunter2')
})

test('a missing key fails the render at the line of the value', async () => {
  await expect(withKeys(keyrings.empty).sls(`#!yaml|gpg\na: 1\nb: ${block('hunter2')}`)).rejects.toThrow(
    `a.sls:3: cannot decrypt this message: no secret key for it is in ${keyrings.empty}`,
  )
})

test('a damaged message fails the render', async () => {
  const damaged = '#!yaml|gpg\na: "-----BEGIN PGP MESSAGE-----\\n\\nAAAA\\n-----END PGP MESSAGE-----"'
  await expect(withKeys().sls(damaged)).rejects.toThrow('it is damaged')
})
