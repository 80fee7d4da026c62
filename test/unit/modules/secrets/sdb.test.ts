import { join } from 'node:path'
import { afterEach, expect, test, vi } from 'vitest'
import { openMasterConfig } from '../../../../master/core/config.ts'
import { argumentList } from '../../../../master/core/shown-arguments.ts'
import { loadMinionConfig } from '../../../../minion/config/load-minion-config.ts'
import { issueToken, policiesOf } from '../../../../modules/secrets/vault/issue.ts'
import { VaultSettings } from '../../../../modules/secrets/vault/settings.ts'
import { fromPlain, toPlain } from '../../../../shared/data/values/convert.ts'
import { encodeArguments } from '../../../../shared/protocol/job.ts'
import { MASK } from '../../../../shared/secrets/mask.ts'
import { localMinion } from '../../../support/local.ts'
import { pillarRig, top } from '../../../support/pillar.ts'
import { scratch, writeFiles } from '../../../support/scratch.ts'

afterEach(() => void vi.unstubAllEnvs())

const ENV = 'osenv: {driver: env}\n'

test('URLs anywhere in a configuration are looked up before its options are checked', async () => {
  vi.stubEnv('PORT', '4700')
  const files = scratch({ 'a.yaml': 'db: {word: first, kept: 1}', 'b.yaml': '\uFEFFdb:\r\n  word: second\r\n' })
  vi.stubEnv('FILE', join(files, 'b.yaml'))
  const master = `${ENV}ret_port: sdb://osenv/PORT
app.words: [{db: sdb://files/db}, sdb://osenv/UNSET]
files: {driver: yaml, files: [${files}/a.yaml, sdb://osenv/FILE]}`
  const { options, opts, warnings } = await openMasterConfig(scratch({ master }))
  expect(options.ret_port).toBe(4700)
  expect(toPlain(opts.get('app.words'))).toEqual([{ db: { word: 'second', kept: 1 } }, null])
  expect(warnings).toEqual([expect.stringContaining('sdb://osenv/UNSET has no value')])
})

test('every URL that cannot be looked up is reported, and stops no command that does not need it', async () => {
  const files = scratch({ 'bad.yaml': 'a: 1\nword: [marker-unclosed\n' })
  const folder = scratch({
    master: `a.a: sdb://none/x\nb.b: sdb://other/x\nc.c: sdb://files/word\ntimeout: 7
other: {driver: etcd}\nfiles: {driver: yaml, files: [${files}/bad.yaml]}`,
  })
  const { message } = await openMasterConfig(folder).catch((error) => error)
  expect(message).toMatch(/3 errors.*not valid YAML.*sdb:\/\/PROFILE\/KEY.*'etcd'/s)
  expect(message).not.toContain('marker')
  expect((await openMasterConfig(folder, undefined, ['timeout'])).options.timeout).toBe(7)
})

test("a minion's own options cannot wait for a token from its master", async () => {
  const minion = 'id: web1\nstore: {driver: vault}\nmaster: sdb://store/secret/master/name'
  await expect(loadMinionConfig(scratch({ minion }))).rejects.toThrow(/option 'master'.*config_location/)
})

test('what sdb gives is masked, whether a job or the configuration asked for it', async () => {
  vi.stubEnv('ONE', 'marker-one')
  vi.stubEnv('TWO', 'marker-two')
  const minion = localMinion({ pillar: { 'a.sls': 'late: {driver: env}\nword: sdb://late/TWO' } })
  writeFiles(minion.root, { minion: `${ENV}app.one: sdb://osenv/ONE\napp.two: [sdb://late/TWO]` })
  expect((await minion.run('cmd.run', ['echo $ONE'])).plain).toBe(MASK)
  expect((await minion.run('config.get', ['word'])).plain).toBe(MASK)
  expect((await minion.run('config.option', ['app.two'])).plain).toEqual([MASK])
  expect(await (await minion.context()).call('config.get', ['word'])).toBe('marker-two')
})

test('what is no URL is given back, unless the call is strict or would store it', async () => {
  const { run } = localMinion({ config: { osenv: { driver: 'env' } } })
  for (const given of ['plain', 5, 'sdb://none/x', 'sdb://osenv/']) {
    expect((await run('sdb.get', [given])).plain).toBe(given)
    expect((await run('sdb.get', [given, true])).retcode).toBe(1)
    expect((await run('sdb.set', [given, 'x'])).retcode).toBe(1)
  }
  expect((await run('sdb.delete', ['sdb://osenv/X'])).plain).toMatch(/cannot delete/)
})

function pillarWithUrlInGrain(sls: string) {
  vi.stubEnv('WORD', 'marker-of-master')
  const rig = pillarRig({ files: { 'top.sls': top('a'), 'a.sls': sls }, config: { osenv: { driver: 'env' } } })
  return rig.service.get({ ...rig.request(), grains: fromPlain({ site: 'sdb://osenv/WORD' }) })
}

test.each([
  "site: {{ salt['config.get']('site') }}",
  "site: {{ salt['config.get']('grains:site') }}",
  "{% do pillar.update({'copy': grains.site}) %}site: {{ salt['config.get']('copy') }}",
])("a minion's grain does not make the master look up a URL: %s", async (sls) => {
  await expect(pillarWithUrlInGrain(sls)).rejects.toThrow(/a master does not look up/)
})

test.each(['get', 'option'])("config.%s leaves the URLs in a minion's grains as they are, on a master", async (fun) => {
  const sls = `{{ raise('it is ' ~ salt['config.${fun}']('grains').site[:4]) }}`
  await expect(pillarWithUrlInGrain(sls)).rejects.toThrow(/it is sdb:/)
})

test.each([
  ['sdb.set', ['sdb://store/a/b', 'marker-stored'], {}],
  ['vault.write_secret', ['secret/a'], { b: 'marker-stored' }],
  ['vault.write_raw', [], { path: 'secret/a', raw: { b: 'marker-stored' } }],
])('the history does not show what %s stores', (fun, positional, named) => {
  const args = encodeArguments({ positional, named: fromPlain(named) })
  const shown = JSON.stringify(toPlain(argumentList({ fun, args }, [])))
  expect(shown).toContain('/a')
  expect(shown).not.toContain('marker')
})

test('policies are filled in from grains and pillar, and a minion with none gets no token', async () => {
  const policies = ['Minion/{minion}', '{grains[roles]}-{pillar[site][name]}', '{grains[none]}', 'text/{grains[odd]}']
  const settings = new VaultSettings(fromPlain({ vault: { policies } }))
  const grains = fromPlain({ roles: ['a', 'b'], odd: '{minion}' })
  expect(await policiesOf(settings, { id: 'Web1', grains, pillar: () => fromPlain({ site: { name: 7 } }) })).toEqual([
    'minion/web1',
    'a-7',
    'b-7',
    'text/{minion}',
  ])
  await expect(issueToken(settings, 'web1', [])).rejects.toThrow(/has none for web1/)
})
