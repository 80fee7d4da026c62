import { randomBytes } from 'node:crypto'
import { statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { SecretMemory } from '../../../minion/runtime/secret-memory.ts'
import { Vault } from '../../../shared/system/crypto/vault.ts'
import { createLogger } from '../../../shared/system/log/logger.ts'
import { scratch } from '../../support/scratch.ts'

const DAY = 86_400_000

function rig(path = join(scratch(), 'secrets')) {
  const logged = []
  const log = createLogger('warning', (_level, message) => logged.push(message))
  const ownKey = randomBytes(32)
  const open = (keys = ['*'], key = ownKey) => new SecretMemory(path, () => new Vault(key, 'minion'), keys, log)
  async function meet(day, ...secrets) {
    const memory = open()
    memory.note(secrets)
    await memory.save(day * DAY)
  }
  return {
    path,
    logged,
    meet,
    recall: (...how) =>
      open(...how)
        .recall()
        .map(String),
  }
}

test('a secret is kept for 30 days after it was last met, and meeting it again that day writes nothing', async () => {
  const { path, meet, recall } = rig()
  await meet(0, 'old-sécret', 'lasting-secret')
  await meet(30, 'lasting-secret')
  expect(recall()).toEqual(['lasting-secret', 'old-sécret'])
  const { ino } = statSync(path)
  await meet(30.5, 'lasting-secret')
  expect(statSync(path).ino).toBe(ino)
  await meet(31, 'new-secret')
  expect(recall()).toEqual(['new-secret', 'lasting-secret'])
})

test('past the size limit the oldest go first', async () => {
  const { meet, recall } = rig()
  await meet(0, 'a'.repeat(3e6))
  await meet(1, 'b'.repeat(3e6))
  expect(recall().map((secret) => secret[0])).toEqual(['b'])
})

test('other secret_keys start afresh, and another key or a failing disk is only a warning', async () => {
  const { meet, recall, logged } = rig()
  await meet(0, 'some-secret')
  expect([recall(['other']), logged]).toEqual([[], []])
  expect([recall(['*'], randomBytes(32)), logged]).toEqual([[], [expect.stringContaining('under another key')]])

  const unwritable = rig(join(scratch({ file: '' }), 'file', 'secrets'))
  await unwritable.meet(0, 'some-secret')
  expect(unwritable.logged).toEqual([expect.stringContaining('later jobs may not mask them')])
})
