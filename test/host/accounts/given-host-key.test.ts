import { expect, test } from 'vitest'
import { expectChange } from '../../support/contract.ts'
import { stateIn } from '../system/states.ts'
import { useSystem } from '../system/system.ts'

const system = useSystem()

test('a given host key is stored whatever its length, and overrides a fingerprint', async () => {
  const host = { name: 'db', user: 'root', enc: 'ssh-rsa', key: 'LATER', fingerprint: 'aa:bb', hash_known_hosts: false }
  await expectChange(stateIn(system, 'ssh_known_hosts.present', host))
  expect(await system.read('/root/.ssh/known_hosts')).toBe('db ssh-rsa LATER\n')
})
