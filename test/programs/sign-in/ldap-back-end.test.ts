import { once } from 'node:events'
import { createServer } from 'node:net'
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { LdapBackEnd } from '../../../master/api/sign-in/ldap.ts'
import { ldapSettings } from '../../../master/control/access/sign-in-settings.ts'
import { loadMasterConfig } from '../../../master/core/config.ts'
import { freePortPair } from '../../../scripts/fleet/ports.ts'
import { silentLogger } from '../../../shared/system/log/logger.ts'
import { BASE, dnOf, passwordOf, shareDirectory } from '../../support/directory.ts'
import { scratch } from '../../support/scratch.ts'

const directory = await shareDirectory()
const ODD = 'o*d(d), +name=\\$&'
const DIRECT = { binddn: `uid={{ username }},ou=People,${BASE}`, bindpw: undefined }

function backEnd(more = {}) {
  const options = Object.fromEntries(Object.entries(more).map(([name, value]) => [`auth.ldap.${name}`, value]))
  const config = loadMasterConfig(scratch({ master: JSON.stringify({ ...directory.settings, ...options }) }))
  return new LdapBackEnd(ldapSettings(config.options), true, silentLogger)
}

const groupsOf = async (name: string, more = {}, password = passwordOf(name)) =>
  (await backEnd(more).authenticate(name, password))?.groups.sort()

beforeAll(async () => {
  await directory.addUser('ada', ['sre', 'staff'], { sAMAccountName: 'ada', memberOf: `cn=dba,ou=Groups,${BASE}` })
  await directory.addUser('bob', ['staff'], { sAMAccountName: 'bob', cn: 'sre' })
  await directory.addUser('tim')
  await directory.addUser('İzel')
  await directory.addUser(ODD, ['odd'], { sAMAccountName: ODD })
  await directory.add(`cn=Domain Admins,${BASE}`, { objectClass: 'groupOfNames', member: [dnOf('ada'), dnOf(ODD)] })
  await directory.add(`cn=ops\\, night,${BASE}`, { objectClass: 'groupOfNames', member: dnOf('ada') })
})

describe.each([
  ['an account to search with', {}],
  ["the user's own DN", DIRECT],
])('with %s', (_way, way) => {
  test('the right password gives the groups, and any other nothing', async () => {
    expect(await groupsOf('ada', way)).toEqual(['sre', 'staff'])
    for (const password of ['wrong', passwordOf('bob'), ''])
      expect(await groupsOf('ada', way, password)).toBeUndefined()
    expect(await groupsOf('nobody', way)).toBeUndefined()
  })

  test('a name is one user in any case', async () => {
    expect(await backEnd(way).authenticate('ADA', passwordOf('ada'))).toMatchObject({
      name: 'ada',
      groups: { length: 2 },
    })
  })

  test('no other spelling that the directory takes for a name signs in', async () => {
    expect(await groupsOf('tİm', way, passwordOf('tim'))).toBeUndefined()
    expect(await groupsOf('İZEL', way, passwordOf('İzel'))).toEqual([])
  })

  test('a name stays text', async () => {
    expect(await groupsOf(ODD, way)).toEqual(['odd'])
    for (const name of ['ad*', 'ada)(uid=ada', '\\61da', '{{ username }}'])
      expect(await groupsOf(name, way, passwordOf('ada')), name).toBeUndefined()
  })

  test('Active Directory: groups are those whose member is the DN', async () => {
    const mode = { ...way, activedirectory: true, accountattributename: 'sAMAccountName', groupclass: 'groupOfNames' }
    expect(await groupsOf('ada', mode)).toEqual(['Domain Admins', 'ops, night'])
    expect(await groupsOf(ODD, mode)).toEqual(['Domain Admins'])
    expect(await groupsOf('bob', mode)).toEqual([])
  })

  test('FreeIPA: groups are those that group_filter finds, if they list the user', async () => {
    const mode = { ...way, freeipa: true, group_basedn: BASE, accountattributename: 'member' }
    const group_filter = `(&(member=uid={{ username }},ou=People,${BASE})(objectClass=groupOfNames))`
    expect(await groupsOf('ada', { ...mode, group_filter })).toEqual(['Domain Admins', 'ops, night'])
    expect(await groupsOf('bob', { ...mode, group_filter: 'objectClass=groupOfNames' })).toEqual([])
  })

  test("memberOf in a user's own entry gives groups, and their own cn does not", async () => {
    const mode = { ...way, groupou: 'People', groupclass: 'inetOrgPerson', accountattributename: 'uid' }
    expect([await groupsOf('ada', mode), await groupsOf('bob', mode)]).toEqual([['dba'], []])
  })

  test('a recheck sees a group that was left, and an account that was deleted', async () => {
    await directory.addUser('eve', ['sre'])
    const ldap = backEnd(way)
    const account = await ldap.authenticate('eve', passwordOf('eve'))
    expect((await ldap.recheck(account)).groups).toEqual(['sre'])
    await directory.leaveGroup('eve', 'sre')
    expect((await ldap.recheck(account)).groups).toEqual([])
    await directory.remove(dnOf('eve'))
    expect(await ldap.recheck(account)).toBeUndefined()
  })
})

test('a name cannot add to a DN', async () => {
  const way = { ...DIRECT, binddn: `uid={{ username }},${BASE}` }
  expect(await groupsOf('ada,ou=People', way, passwordOf('ada'))).toBeUndefined()
  expect(await groupsOf(dnOf('ada'), { ...DIRECT, binddn: '{{ username }}' }, passwordOf('ada'))).toBeUndefined()
})

test('with an account to search with, no password is kept', async () => {
  expect(JSON.stringify(await backEnd().authenticate('ada', passwordOf('ada')))).not.toContain(passwordOf('ada'))
})

test('an anonymous search still checks the password', async () => {
  const way = { anonymous: true, binddn: undefined, bindpw: undefined }
  expect(await backEnd(way).authenticate('ada', passwordOf('ada'))).toMatchObject({ name: 'ada' })
  expect(await groupsOf('ada', way, 'wrong')).toBeUndefined()
})

test('a filter may compare the name with several attributes, or with a part of one', async () => {
  await directory.addUser('zoe', [], { mail: 'z.smith@example.com', title: 'Zoë' })
  const filter = '(&(objectClass=person)(|(uid={{ username }})(mail={{ username }}@example.com)(title={{ username }})))'
  for (const name of ['zoe', 'z.smith', 'zoë'])
    expect(await groupsOf(name, { filter }, passwordOf('zoe')), name).toEqual([])
  expect(await groupsOf('z.smİth', { filter }, passwordOf('zoe'))).toBeUndefined()
  expect(await groupsOf('izel', {}, passwordOf('İzel'))).toBeUndefined()
})

test('a filter that finds two entries lets neither in', async () => {
  expect(await groupsOf('ada', { filter: '(|(uid={{ username }})(uid=bob))' })).toBeUndefined()
})

test.each([
  ['userAccountControl', '514'],
  ['nsAccountLock', 'TRUE'],
])('an account that %s disables loses its login', async (attribute, value) => {
  await directory.addUser(attribute)
  const account = await backEnd().authenticate(attribute, passwordOf(attribute))
  expect(await backEnd().recheck(account)).toBeDefined()
  await directory.change(dnOf(attribute), 'add', attribute, value)
  expect(await backEnd().recheck(account)).toBeUndefined()
})

test.each([
  ['tls', { tls: true, port: directory.tlsPort }],
  ['starttls', { starttls: true }],
])('%s checks the certificate and its name, unless told not to', async (_name, way) => {
  const trusting = { ...way, ca_bundle: directory.certificate.cert }
  await expect(groupsOf('ada', way)).rejects.toThrow(/self-signed/)
  await expect(groupsOf('ada', { ...trusting, server: 'localhost' })).rejects.toThrow(/does not match/)
  expect(await groupsOf('ada', trusting)).toHaveLength(2)
  expect(await groupsOf('ada', { ...way, no_verify: true })).toHaveLength(2)
})

test('a server that is down or hangs up is passed over, and with none left that is an error', async () => {
  const rude = createServer((socket) => socket.once('data', () => socket.destroy())).listen(0, '127.0.0.1')
  await once(rude, 'listening')
  onTestFinished(() => void rude.close())
  const broken = `ldap://127.0.0.1:${await freePortPair()} ldap://127.0.0.1:${rude.address().port}`
  expect(await groupsOf('ada', { uri: `${broken} ldap://127.0.0.1:${directory.port}` })).toHaveLength(2)
  await expect(groupsOf('ada', { uri: broken })).rejects.toMatchObject({ code: 'unavailable' })
})

test('only one check waits for a server that never answers', async () => {
  let calls = 0
  const silent = createServer((socket) => socket.on('error', () => {}).resume()).listen(0, '127.0.0.1')
  await once(
    silent.on('connection', () => calls++),
    'listening',
  )
  onTestFinished(() => void silent.close())
  const ldap = backEnd({ uri: `ldap://127.0.0.1:${silent.address().port} ldap://127.0.0.1:${directory.port}` })
  const account = await ldap.authenticate('ada', passwordOf('ada'))
  expect((await ldap.recheck(account)).groups).toHaveLength(2)
  expect(calls).toBe(1)
})

test("a wrong basedn or bindpw is not taken for the user's mistake", async () => {
  await expect(groupsOf('ada', { basedn: `ou=Typo,${BASE}` })).rejects.toThrow('which is auth.ldap.basedn')
  await expect(groupsOf('ada', { bindpw: 'stale' })).rejects.toThrow('it refuses auth.ldap.binddn')
})
