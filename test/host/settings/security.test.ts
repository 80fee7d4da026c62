import { describe, expect, test } from 'vitest'
import { expectChange, expectNoChange, expectRefusal } from '../../support/contract.ts'
import { stateIn } from '../system/states.ts'
import { useSystem } from '../system/system.ts'

const system = useSystem()

test('nftables tables, chains, rules and policies', async () => {
  const state = (name, args) =>
    stateIn(system, `nftables.${name}`, { name: 'web', family: 'inet', ...args }, 'nft list ruleset')
  const web = {
    chain: 'web',
    proto: 'tcp',
    dports: 'https,80',
    source: '10.0.0.1/32',
    connstate: 'NEW,ESTABLISHED',
    jump: 'ACCEPT',
  }
  await expectRefusal(state('append', web))
  await expectChange(state('table_present', { name: 'filter' }))
  await expectChange(state('chain_present', {}))
  await expectChange(state('chain_present', { name: 'forward', table_type: 'filter', hook: 'forward', priority: -5 }))
  await system.sh("nft 'add set inet filter admins { type ipv4_addr; elements = { 10.0.0.9 }; }'")
  await expectChange(state('append', web))
  await expectChange(state('append', { chain: 'forward', source: '@admins', counter: true, jump: 'jump web' }))
  await expectChange(state('insert', { chain: 'web', if: 'lo', proto: 'udp', jump: 'drop', save: true }))
  expect(await system.sh('grep -A2 "chain web" /etc/nftables | tr -d "\t"')).toBe(
    'chain web {\niifname "lo" meta l4proto udp drop\nct state { established, new } ip saddr 10.0.0.1 tcp dport { 80, 443 } accept',
  )
  for (const wrong of [{ protocol: 'tcp' }, { jump: 'accept; flush ruleset' }, { dports: 'nonsense' }])
    await expectRefusal(state('append', { ...web, ...wrong }))
  await expectChange(state('set_policy', { chain: 'forward', policy: 'DROP' }))
  await expectChange(state('delete', { ...web, dports: '80,443' }))
  await expectChange(state('flush', { chain: 'forward' }))
  await expectChange(state('chain_absent', {}))
  await expectChange(state('table_absent', { name: 'filter' }))
})

test('firewalld zones and services', async () => {
  const state = (name, args) => stateIn(system, `firewalld.${name}`, args)
  await system.sh('systemctl start firewalld polkit')
  await expectChange(state('service', { name: 'app', ports: ['8080/tcp'], protocols: ['gre'] }))
  // None of these is spelled as firewalld will list it.
  const zone = {
    name: 'office',
    default: true,
    masquerade: true,
    services: ['app'],
    ports: ['80/tcp', '81-90/tcp', '85/tcp'],
    port_fwd: ['8000:80:tcp', '8001:80:tcp:fd00::1'],
    sources: ['aa:bb:cc:dd:ee:ff'],
    rich_rules: ['rule family=ipv4 port protocol=tcp port=22 source not address=10.0.0.0/8 log limit value=3/m drop'],
    ...Object.fromEntries(
      ['services', 'ports', 'port_fwd', 'sources', 'rich_rules'].map((key) => [`prune_${key}`, true]),
    ),
  }
  await expectChange(state('present', zone))

  const narrower = { ...zone, ports: ['82/tcp'], services: ['http', 'mistyped'] }
  expect(await state('present', narrower).apply({ test: false })).toMatchObject({
    result: false,
    comment: expect.stringContaining('mistyped'),
  })
  expect(await system.sh('firewall-cmd --list-services')).toContain('app')
  const { changes } = await state('present', { ...narrower, services: ['http'] }).apply({ test: false })
  expect(changes.services).toEqual({ old: ['app', 'http'], new: ['http'] })
  // As in Salt, the key is firewall-cmd's own heading, which names the default zone from release 2 on.
  expect(Object.entries(await system.call('firewalld.list_all', 'permanent=False'))).toMatchObject([
    [
      expect.stringMatching(/^office \((default, )?active\)$/),
      { services: ['http'], ports: ['82/tcp'], masquerade: ['yes'] },
    ],
  ])
})

// The kernel is shared and has no policy loaded, so the real tools work on the policy's files alone.
describe('selinux', () => {
  const STORE = 'cat /var/lib/selinux/default/active/*.local /etc/mock-* 2>/dev/null || true'
  const state = (name, args) => ({
    ...stateIn(system, `selinux.${name}`, args),
    snapshot: () => system.sh(`${STORE}; cat /etc/selinux/config`),
  })

  test('booleans', async () => {
    const { changes } = await expectChange(
      state('boolean', { name: 'httpd_can_network_connect', value: true, persist: true }),
    )
    expect(changes).toEqual({ State: { old: 'off', new: 'on' }, Default: { old: 'off', new: 'on' } })
  })

  test('ports', async () => {
    // The policy has another type for this port.
    await expectChange(state('port_policy_present', { name: 'tcp/8080', sel_type: 'http_port_t' }))
    await expectChange(
      state('port_policy_absent', { name: 'web', protocol: 'tcp', port: 8080, sel_type: 'http_port_t' }),
    )
  })

  test('file contexts', async () => {
    const www = { name: '/srv/site(/.*)?', sel_type: 'httpd_sys_content_t' }
    await expectChange(state('fcontext_policy_present', www))
    await expectChange(state('fcontext_policy_absent', www))
  })

  test('modes and labels, against mock programs', async () => {
    const mock = (name, script) => system.write(`/usr/local/sbin/${name}`, `#!/bin/sh\n${script}`, '755')
    await expectChange(state('mode', { name: 'enforcing' }), {
      fails: 'it takes a reboot',
      repeats: 'it goes on failing',
    })
    await expectRefusal(state('mode', { name: 'enforcing' }))
    await mock('getenforce', 'cat /etc/mock-mode')
    await mock('setenforce', '[ $1 = 1 ] && echo Enforcing >/etc/mock-mode || echo Permissive >/etc/mock-mode')
    await system.write('/etc/mock-mode', 'Permissive\n')
    expect((await expectChange(state('mode', { name: 'enforcing' }))).changes).toEqual({
      old: 'Permissive',
      new: 'Enforcing',
    })
    expect((await expectChange(state('mode', { name: 'disabled' }))).comment).toContain('after a reboot')
    expect(await system.sh('grep ^SELINUX= /etc/selinux/config')).toBe('SELINUX=disabled')

    const relabel = '/srv from u:object_r:var_t:s0:c1 to u:object_r:www_t:s0:c1'
    await mock(
      'restorecon',
      `[ -e /etc/mock-label ] && exit
      case "$*" in *-n*) echo Would relabel ${relabel};; *) echo Relabeled ${relabel} | tee /etc/mock-label;; esac`,
    )
    const { changes } = await expectChange(state('fcontext_policy_applied', { name: '/srv', recursive: true }))
    expect(changes).toEqual({ '/srv': { old: { sel_type: 'var_t' }, new: { sel_type: 'www_t' } } })
    await expectNoChange(state('fcontext_policy_applied', { name: '/srv' }))
  })
})
