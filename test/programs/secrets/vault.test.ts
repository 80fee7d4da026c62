import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { MASK } from '../../../shared/secrets/mask.ts'
import { json, startFleet } from '../../support/fleet.ts'
import { filesHolding, overhear } from '../../support/leaks.ts'
import { localMinion } from '../../support/local.ts'
import { top } from '../../support/pillar.ts'
import { scratch } from '../../support/scratch.ts'
import { ROOT_TOKEN, startVault } from './vault-server.ts'

let vault: Awaited<ReturnType<typeof startVault>>
const PROFILE = { store: { driver: 'vault' } }

beforeAll(async () => {
  vault = await startVault()
  const put = (path, data) => vault.ask('POST', `secret/data/${path}`, { data })
  await put('minions/web1', { word: 'marker-of-web1', port: 80, pin: 73906152 })
  await put('minions/db1', { word: 'marker-of-db1' })
  await put('roles/front', { word: 'marker-of-front' })
  await put('shared', { word: 'marker-shared', other: 'marker-other', setting: 'marker-setting' })
  await vault.ask('POST', 'old/app', { word: 'marker-old' })
  await vault.policy('saltstack/minions', { 'secret/data/shared': ['read'], 'old/*': ['read', 'list'] })
  await vault.policy('saltstack/minion/web1', { 'secret/data/minions/web1': ['read'] })
  await vault.policy('role/front', { 'secret/data/roles/front': ['read'] })
  await vault.policy('issuer', { 'auth/token/create/minion': ['update'], 'secret/data/shared': ['read'] })
  await vault.ask('POST', 'auth/token/roles/minion', { allowed_policies_glob: ['saltstack/*', 'role/*'] })
})
afterAll(() => vault?.stop())

/** Calls a function on a masterless minion, and gives its real result. */
function masterless(settings = {}, config = {}) {
  const minion = localMinion({
    config: { vault: { ...vault.server, auth: { token: ROOT_TOKEN }, ...settings }, ...PROFILE, ...config },
  })
  return {
    ...minion,
    call: async (fun, positional = [], named = {}) => (await minion.run(fun, positional, named)).plain,
  }
}

test('a secret goes from Vault to a file and nowhere else', async () => {
  const out = scratch({ conf: 'empty\n' })
  const auth = await vault.appRole('master', { token_policies: ['issuer'] })
  const { master, minion } = await startFleet({
    master: {
      vault: {
        ...vault.server,
        auth,
        role_name: 'minion',
        policies: ['saltstack/minions', 'saltstack/minion/{minion}', 'role/{pillar[roles]}'],
      },
      ...PROFILE,
      own_setting: 'sdb://store/secret/shared/setting',
      peer_run: { web1: ['vault.generate_token'] },
      ext_pillar: [
        { vault: 'path=secret/minions/{minion}' },
        { vault: { conf: 'path=secret/roles/{pillar[roles]}', nesting_key: 'role' } },
      ],
    },
    minions: { web1: { ...PROFILE, 'app.word': 'sdb://store/old/app/word' }, db1: {} },
    pillar: {
      'top.sls': top('a'),
      'a.sls': `roles: [front, back]
rendered: {{ salt['vault.read_secret']('secret/shared', 'other') }}
of_master: {{ opts.own_setting }}
sees_login: {{ 'auth' in opts.vault }}`,
    },
    states: {
      'app.sls': `${out}/conf:
  file.managed:
    - contents: |
        {{ pillar.word }} {{ pillar.role.word }} {{ pillar.rendered }} {{ pillar.of_master }} {{ pillar.pin }}
        {{ salt['vault.read_secret']('secret/shared', 'word') }} {{ salt['config.get']('app.word') }}
        {{ salt['sdb.get']('sdb://store/secret/roles/front/word') }} {{ pillar.port }} {{ pillar.sees_login }}
show: {cmd.run: [name: 'cat ${out}/conf']}`,
    },
  })
  const events = await overhear(master)
  const applied = await master.brine('web1', 'state.apply', 'app', '--out=json')
  expect(applied, applied.stdout).toMatchObject({ status: 0 })
  expect(readFileSync(join(out, 'conf'), 'utf8')).toBe(
    'marker-of-web1 marker-of-front marker-other marker-setting 73906152\nmarker-shared marker-old\nmarker-of-front 80 False\n',
  )
  expect(Object.values(json(applied).web1)[0].changes.diff).toContain(`+${MASK} 80 False\n`)

  const [later, byRunner, forbidden, ungranted, posing, inPillar, policies] = await Promise.all([
    master.brine('web1', 'cmd.run', `cat ${out}/conf`),
    master.run('sdb.get', 'sdb://store/secret/shared/word'),
    master.brine('web1', 'vault.read_secret', 'secret/minions/db1'),
    master.brine('db1', 'vault.read_secret', 'secret/shared', 'default=none'),
    master.brine('web1', 'publish.runner', 'vault.generate_token', 'db1'),
    master.brine('db1', 'pillar.keys', 'role', '--out=json'),
    master.run('vault.show_policies', 'web1', '--out=json'),
  ])
  expect(later.stdout).toContain(`${MASK} 80`)
  expect(byRunner.stdout.trim()).toBe(MASK)
  expect(forbidden.stdout).toContain('permission denied')
  expect(ungranted.stdout).toContain('peer_run does not let db1 run vault.generate_token')
  expect(posing.stdout).toContain('only for itself')
  expect(json(inPillar).db1).toEqual(['word'])
  expect(json(policies)).toEqual(['saltstack/minions', 'saltstack/minion/web1', 'role/front', 'role/back'])
  // No policy lets db1 read its own path, and the master's rights do not stand in.
  expect((await master.brine('db1', 'pillar.get', 'word', 'unmask=True')).stdout).not.toContain('marker')

  const logs = [master.log, minion('web1').log, minion('db1').log]
  const shown = [
    applied.stdout,
    later.stdout,
    (await master.run('jobs.list_jobs')).stdout,
    await events(),
    ...logs,
  ].join()
  expect(shown).not.toMatch(/marker-|hvs\.|73906152/)
  for (const text of ['marker-', 'hvs.']) expect(filesHolding(text, master.folder, minion('web1').folder)).toEqual([])
  expect(json(await master.run('sdb.get', 'sdb://store/secret/shared/word', '--out=json'))).toBe('marker-shared')
})

test.each(['secret', 'old'])('secrets in %s/ are written, read, listed and deleted', async (mount) => {
  const { call } = masterless()
  await call('vault.write_secret', [`${mount}/team/one two`], { word: 'marker-written', n: 1 })
  await call('vault.write_raw', [`/${mount}/team/database`, { n: 2 }])
  expect(await call('vault.read_secret', [`${mount}/team/one two`])).toEqual({ word: MASK, n: 1 })
  expect(await call('vault.read_secret', [`${mount}/team/database`, 'n'])).toBe(2)
  expect(await call('vault.list_secrets', [`${mount}/team/`])).toEqual({ keys: ['database', 'one two'] })
  expect(await call('vault.read_secret', [`${mount}/team/database`, 'x'])).toMatch(/has no key 'x'/)
  expect(await call('vault.read_secret', [`${mount}/team/database`, 'x'], { default: null })).toBeNull()
  expect(await call('vault.delete_secret', [`${mount}/team/database`])).toBe(true)
  expect(await call('vault.read_secret', [`${mount}/team/database`])).toMatch(/nothing at that path/)
  expect(await call('vault.read_secret', [`${mount}/team/../app`], { default: 1 })).toMatch(/cannot have \. or \.\./)
})

test('version 2 has metadata, and versions to destroy', async () => {
  const { call } = masterless()
  expect(await call('vault.write_secret', ['secret/versioned'], { n: 1 })).toMatchObject({ version: 1 })
  expect(await call('vault.read_secret', ['secret/data/versioned'], { metadata: true })).toMatchObject({
    data: { n: 1 },
    metadata: { version: 1 },
  })
  expect(await call('vault.destroy_secret', ['secret/versioned', 1])).toBe(true)
  expect((await vault.ask('GET', 'secret/metadata/versioned')).data.versions[1].destroyed).toBe(true)
  expect(await call('vault.destroy_secret', ['old/app', 1])).toMatch(/has no versions/)
})

test.each(['secret', 'old'])('sdb sets one key of a secret in %s/, and keeps the others', async (mount) => {
  const { call } = masterless()
  const url = `sdb://store/${mount}/made`
  expect(await call('sdb.get', [`${url}/a`])).toBeNull()
  await call('sdb.set', [`${url}/a`, 1])
  await call('sdb.get_or_set_hash', [`${url}?b`], { length: 5, chars: 'x' })
  await call('sdb.get_or_set_hash', [`${url}/b`], { length: 6 })
  expect(await call('sdb.get', [url])).toEqual({ a: 1, b: 'xxxxx' })
  expect(await call('sdb.get', [`${url}/c`])).toBeNull()
})

test('sdb gives a whole secret to a token that may read no more than that', async () => {
  const { call } = masterless({ auth: await vault.appRole('narrow', { token_policies: ['saltstack/minion/web1'] }) })
  expect(await call('sdb.get', ['sdb://store/secret/minions/web1'])).toEqual({ word: MASK, port: 80, pin: MASK })
  expect(await call('sdb.get', ['sdb://store/secret/minions/db1/word'])).toMatch(/permission denied/)
})

test("an AppRole logs in again when its token is used up, in the shape of Salt's later releases too", async () => {
  const auth = await vault.appRole('brief', { token_policies: ['saltstack/minions'], token_num_uses: 2 })
  const { call } = masterless({ url: null, verify: null, server: vault.server, auth })
  for (let reads = 0; reads < 5; reads++) expect(await call('vault.read_secret', ['secret/shared', 'word'])).toBe(MASK)
  expect(await call('vault.read_secret', ['secret/minions/db1'], { default: 'none' })).toBe('none')
})

test('a default never stands in for a Vault that could not be asked', async () => {
  const read = (settings) => masterless(settings).call('vault.read_secret', ['secret/shared'], { default: 'none' })
  expect(await read({ auth: { token: 'expired' } })).toMatch(/invalid token/)
  expect(await read({ auth: { method: 'approle', role_id: 'x', secret_id: 'y' } })).toMatch(/invalid role or secret ID/)
  expect(await read({ verify: true })).toMatch(/certificate/)
  expect(await read({ auth: {} })).toMatch(/'vault:auth:token' has no value/)
})

test('a sealed Vault fails the pillar, until the runner unseals it', async () => {
  const { call } = masterless({}, { ext_pillar: [{ vault: 'path=secret/minions/{minion}' }] })
  const { master } = await startFleet({ master: { vault: { ...vault.server, keys: [vault.unsealKey] } } })
  await vault.ask('PUT', 'sys/seal')
  expect(await call('pillar.items')).toMatch(/Pillar failed to render.*sealed/)
  expect(json(await master.run('vault.unseal', '--out=json'))).toBe(true)
  expect(await call('pillar.items')).toEqual({ word: MASK, port: 80, pin: MASK })
})
