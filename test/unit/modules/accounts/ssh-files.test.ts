import { expect, test } from 'vitest'
import { keyStatus, readKey, removeKey, setKey } from '../../../../modules/accounts/ssh/authorized-keys.ts'
import { addHostKeys, keysOfHost, removeHostKeys } from '../../../../modules/accounts/ssh/known-hosts.ts'

const key = (written, more = {}) => readKey(written, { enc: 'ssh-rsa', comment: '', options: '', ...more })

test('options may hold what looks like a key', () => {
  expect(key('command="ssh-add x, \\"y\\"",no-pty ssh-ed25519 AAAA my key')).toEqual({
    options: 'command="ssh-add x, \\"y\\"",no-pty',
    enc: 'ssh-ed25519',
    key: 'AAAA',
    comment: 'my key',
  })
})

test('keys are added, updated and removed among other lines', () => {
  const text = '# ssh-rsa BBBB\nssh-rsa AAAA a'
  expect(setKey(text, key('BBBB'))).toBe(`${text}\nssh-rsa BBBB \n`)
  expect(setKey(text, key('AAAA b'))).toBe('# ssh-rsa BBBB\nssh-rsa AAAA b\n')
  expect(removeKey(text, 'BBBB')).toBe(text)
  expect(keyStatus('ssh-rsa AAAA a  b\r\n', key('AAAA a  b'))).toBe('exists')
})

test.each([
  key('AAAA x\nssh-rsa BBBB'),
  key('AAAA', { comment: 'x\nssh-rsa BBBB' }),
  key('AAAA', { options: 'ssh-rsa BBBB' }),
  key('AAAA', { options: 'from="open' }),
  key('not-base-64'),
])('%j is refused', (wanted) => {
  expect(() => setKey('', wanted)).toThrow('Invalid public ssh key')
})

test('a host is found in lists and behind hashes, and a revocation stays', () => {
  const plain = 'a,b ssh-rsa AAAA\n@revoked b ssh-rsa CCCC\n[b]:2222 ssh-rsa DDDD\n'
  const text = addHostKeys(plain, [{ hostname: 'b', enc: 'ssh-ed25519', key: 'BBBB' }], true)
  expect(keysOfHost(text, 'b').map((entry) => entry.key)).toEqual(['AAAA', 'BBBB'])
  expect(removeHostKeys(text, 'b', ['ssh-ed25519'])).toBe(plain)
  expect(removeHostKeys(text, 'b')).toBe('@revoked b ssh-rsa CCCC\n[b]:2222 ssh-rsa DDDD\n')
})
