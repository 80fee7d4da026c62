import { expect, test } from 'vitest'
import { expectChange, expectRefusal } from '../../support/contract.ts'
import { stateIn } from '../system/states.ts'
import { useSystem } from '../system/system.ts'

const system = useSystem()
const state = (name, args) => stateIn(system, `iptables.${name}`, { name: 'web', ...args }, 'iptables -S')

test('chains, rules and policies', async () => {
  const web = { chain: 'web', protocol: 'tcp', dport: 80, source: '! 10.0.0.0/8', jump: 'ACCEPT' }
  await expectRefusal(state('append', web))
  await expectChange(state('chain_present', {}))
  await expectChange(state('append', { ...web, position: 'last' }))
  await expectChange(state('insert', { chain: 'web', position: 1, if: 'lo', jump: 'RETURN', save: true }))
  expect(await system.sh('grep ^-A /etc/iptables/rules.v4')).toBe(
    '-A web -i lo -j RETURN\n-A web ! -s 10.0.0.0/8 -p tcp -m tcp --dport 80 -j ACCEPT',
  )
  await expectChange(state('set_policy', { chain: 'FORWARD', policy: 'DROP' }))
  await expectChange(state('delete', web))
  await expectChange(state('flush', { chain: 'web' }))
  await expectChange(state('chain_absent', {}))
})
