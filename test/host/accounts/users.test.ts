import { expect, test } from 'vitest'
import { expectChange, expectNoChange, expectRefusal } from '../../support/contract.ts'
import { applySls, stateIn } from '../system/states.ts'
import { useSystem } from '../system/system.ts'

const system = useSystem()
const user = (args) => stateIn(system, 'user.present', args)
const group = (args) => stateIn(system, 'group.present', args)
const hashOf = (name) => system.sh(`getent shadow ${name} | cut -d: -f2`)
const REDACTED = 'XXX-REDACTED-XXX'

test('a group is added, changed and removed', async () => {
  await expectChange(group({ name: 'crew', gid: 4000, members: ['daemon', 'bin'] }))
  await expectChange(group({ name: 'crew', gid: 4001, addusers: ['sys'], delusers: ['bin'] }))
  expect(await system.sh('getent group crew')).toBe('crew:x:4001:daemon,sys')
  await expectRefusal(group({ name: 'other', gid: 4001 }))
  expect((await expectChange(stateIn(system, 'group.absent', { name: 'crew' }))).changes).toEqual({ crew: '' })
})

test('an empty value for groups or members means none', async () => {
  await system.sh('groupadd band; useradd -G band,adm solo')
  await expectChange(group({ name: 'band', members: {} }))
  expect(await system.sh('id -Gn solo')).toBe('solo adm')
  expect((await expectChange(user({ name: 'solo', groups: false, createhome: false }))).changes).toEqual({
    groups: ['solo'],
  })
})

test('a user is added, changed and removed', async () => {
  const ann = { name: 'ann', uid: 4100, shell: '/bin/bash', fullname: 'Ann B', password: '$6$a$b', maxdays: 90 }
  const { changes } = await expectChange(user({ ...ann, groups: ['adm'], optional_groups: ['mail', 'nowhere'] }), {
    unknowable: ['gid'],
  })
  expect(changes).toMatchObject({
    groups: ['adm', 'ann', 'mail'],
    home: '/home/ann',
    fullname: 'Ann B',
    password: REDACTED,
  })
  expect(await hashOf('ann')).toBe('$6$a$b')

  const moved = {
    ...ann,
    groups: ['news'],
    home: '/srv/ann',
    persist_home: true,
    workphone: 12,
    password_lock: true,
    expire: 30000,
  }
  expect((await expectChange(user(moved))).changes).toEqual({
    groups: ['ann', 'news'],
    home: '/srv/ann',
    workphone: '12',
    passwd: REDACTED,
    expire: 30000,
  })
  expect(await system.sh('getent passwd ann; id -Gn ann; ls -A /srv/ann | head -1')).toBe(
    'ann:x:4100:4100:Ann B,,12:/srv/ann:/bin/bash\nann news\n.bash_logout',
  )
  expect(await hashOf('ann')).toBe('!$6$a$b')
  await expectRefusal(user({ name: 'ann', uid: 4101 }))
  const removal = await expectChange(stateIn(system, 'user.absent', { name: 'ann', purge: true }))
  expect(removal.changes).toEqual({ ann: 'removed', 'ann group': 'removed' })
})

test('a plain password is hashed once, as crypt(3) does', async () => {
  await system.sh('useradd -m bob')
  await expectChange(user({ name: 'bob', password: 'sécret: x', hash_password: true }))
  const hash = await hashOf('bob')
  expect(
    (await system.run(['perl', '-e', 'print crypt($ARGV[0], $ARGV[1])', 'sécret: x', hash])).stdout.toString(),
  ).toBe(hash)
  await expectNoChange(user({ name: 'bob', password: 'other', enforce_password: false }))
  await expectChange(user({ name: 'bob', empty_password: true }))
  expect(await hashOf('bob')).toBe('')
})

test('a dry run does not fail on what an earlier state will add, and bad text adds no one', async () => {
  const results = await applySls(
    system,
    String.raw`
team: group.present
cat: {user.present: [{gid: team}]}
--root=/tmp: user.present
dan: {user.present: [{password: "x\nroot:y"}]}
eve: {user.present: [{shell: "/bin/sh\nevil::0:0:::"}]}`,
    { test: true },
  )
  expect(
    Object.values(results)
      .map(({ result }) => result)
      .sort(),
  ).toEqual([false, false, false, null, null])
  expect(results.dan.comment).not.toContain('root:y')
})

test('a user who shares an id has only its own groups, and is not listed in its primary one', async () => {
  const { twin } = await applySls(
    system,
    `
own: {group.present: [{gid: 4200}]}
twin: {user.present: [{uid: 1}, {unique: false}, {gid: own}, {groups: [own]}]}`,
  )
  expect(twin.changes.groups).toEqual(['own'])
  expect(await system.sh('getent group own')).toBe('own:x:4200:')
  expect(await system.call('user.info', 'None')).toEqual({})
})
