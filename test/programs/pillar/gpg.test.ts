import { execFileSync } from 'node:child_process'
import { expect, test } from 'vitest'
import { pillarRig, top } from '../../support/pillar.ts'
import { scratch } from '../../support/scratch.ts'

test('a gpg shebang decrypts values on the master', async () => {
  const home = scratch()
  const gpg = (args, input?) =>
    execFileSync('gpg', ['--homedir', home, '--batch', '-q', ...args], { input, stdio: 'pipe' })
  try {
    gpg(['--passphrase', '', '--quick-generate-key', 'master', 'future-default'])
    const encrypted = gpg(['--armor', '--encrypt', '-r', 'master'], 'hunter2').toString()
    const files = { 'top.sls': top('a'), 'a.sls': `#!yaml|gpg\npassword: ${JSON.stringify(encrypted)}` }
    expect(await pillarRig({ files, config: { gpg_keydir: home } }).get()).toEqual({ password: 'hunter2' })
    await expect(pillarRig({ files, config: { gpg_keydir: scratch() } }).get()).rejects.toThrow("SLS 'a' in 'base'")
  } finally {
    execFileSync('gpgconf', ['--homedir', home, '--kill', 'all'])
  }
})
