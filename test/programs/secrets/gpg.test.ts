import { execFileSync } from 'node:child_process'
import { mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { MASK } from '../../../shared/secrets/mask.ts'
import { json, startFleet } from '../../support/fleet.ts'
import { filesHolding, overhear } from '../../support/leaks.ts'
import { localMinion } from '../../support/local.ts'
import { pillarRig, top } from '../../support/pillar.ts'
import { scratch } from '../../support/scratch.ts'

const gpg_keydir = mkdtempSync(join(tmpdir(), 'brine-gpg-'))
const gpg = (args, input?) =>
  execFileSync('gpg', ['--homedir', gpg_keydir, '--batch', '-q', ...args], { input, encoding: 'utf8', stdio: 'pipe' })
const encrypt = (text) => gpg(['--armor', '--encrypt', '-r', 'master'], text)
const quoted = (text) => JSON.stringify(encrypt(text))

beforeAll(() => void gpg(['--passphrase', '', '--quick-generate-key', 'master', 'future-default']))
afterAll(() => {
  execFileSync('gpgconf', ['--homedir', gpg_keydir, '--kill', 'all'])
  rmSync(gpg_keydir, { recursive: true, force: true })
})

test('what gpg decrypts, in pillar or in a state file, reaches the host and no output, event, log or store', async () => {
  const out = scratch({ conf: 'empty\n' })
  const { master, minion } = await startFleet({
    master: { gpg_keydir, pillar_cache: true },
    minions: { web1: { gpg_keydir } },
    pillar: {
      'top.sls': top('a', 'b'),
      'a.sls': `#!yaml|gpg\napp: {pem: ${quoted('marker-line-one\nmarker-line-two\n')}}`,
      'b.sls': 'app: {host: db.example.org}',
    },
    states: {
      'app.sls': `#!jinja|yaml|gpg
${out}/conf: {file.managed: [contents_pillar: 'app:pem']}
show: {cmd.run: [name: 'cat ${out}/conf; echo {{ pillar.app.host }} $WORD | tee ${out}/word', env: {WORD: ${quoted('marker-in-state')}}]}`,
    },
  })
  const events = await overhear(master)
  // Fills the cache, which then answers a minion that has met no secret yet.
  await master.run('pillar.explain', 'web1')
  const applied = await master.brine('web1', 'state.apply', 'app', '--out=json')
  const [file, command] = Object.values(json(applied).web1)
  expect(file.changes.diff).toContain(`+${MASK}\n+${MASK}\n`)
  expect(command.changes.stdout).toBe(`${MASK}\ndb.example.org ${MASK}`)
  expect(readFileSync(join(out, 'conf'), 'utf8')).toBe('marker-line-one\nmarker-line-two\n')
  expect(readFileSync(join(out, 'word'), 'utf8')).toBe('db.example.org marker-in-state\n')

  const later = await master.brine('web1', 'cmd.run', `cat ${out}/conf ${out}/word`)
  expect(later.stdout).toContain(`db.example.org ${MASK}`)
  const texts = [applied.stdout, later.stdout, await events(), master.log, minion('web1').log]
  expect(texts.join()).not.toContain('marker-')
  expect(filesHolding('marker-', master.folder, minion('web1').folder)).toEqual([])
})

test('a minion is told only of the secrets that are in its pillar', async () => {
  const files = {
    'top.sls': top('a', 'b'),
    'a.sls': `#!yaml|gpg\napp: {kept: ${quoted('marker-kept\n')}, lost: ${quoted('marker-lost')}}\nwhole: ${quoted('marker-whole')}`,
    'b.sls': 'app: {lost: plain}\nwhole: plain',
  }
  const rig = pillarRig({ files, config: { gpg_keydir } })
  expect((await rig.service.get(rig.request())).secrets).toEqual(['marker-kept'])
})

test('a value that becomes encrypted is masked from then on, although its merge was cached', async () => {
  const files = { 'top.sls': top('a', 'b'), 'a.sls': 'app: {word: marker-word}', 'b.sls': 'app: {port: 80}' }
  const rig = pillarRig({ files, config: { gpg_keydir } })
  expect((await rig.service.get(rig.request())).secrets).toEqual([])
  rig.write({ 'a.sls': `#!yaml|gpg\napp: {word: ${quoted('marker-word')}}` })
  expect((await rig.service.get(rig.request())).secrets).toEqual(['marker-word'])
})

test('without a master, the values of a wholly encrypted file are masked, and so is what a template decrypts', async () => {
  const { run } = localMinion({
    config: { gpg_keydir },
    pillar: {
      'whole.sls': `#!gpg|yaml\n${encrypt('database: {word: "marker\\tword", port: 5432}')}`,
      'called.sls': `url: db://u:{{ salt['slsutil.renderer'](string=${quoted('marker-called')}, default_renderer='gpg') }}@h`,
    },
  })
  expect((await run('pillar.items')).plain).toEqual({ database: { word: MASK, port: 5432 }, url: `db://u:${MASK}@h` })
  expect((await run('pillar.get', ['database:word'], { unmask: true })).plain).toBe('marker\tword')
})
