import { readFileSync, readlinkSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { expect, test } from 'vitest'
import { json, startFleet } from '../../support/fleet.ts'
import { scratch, writeFiles } from '../../support/scratch.ts'

const FIXTURE = fileURLToPath(new URL('../../fixtures/fleet', import.meta.url))
const FIXTURE_ROOTS = {
  file_roots: { base: [join(FIXTURE, 'states')] },
  pillar_roots: { base: [join(FIXTURE, 'pillar')] },
}

type States = Record<string, { result: boolean | null; changes: object }>

function tally(states: States) {
  const all = Object.values(states)
  return {
    total: all.length,
    failed: all.filter(({ result }) => result === false).length,
    changed: all.filter(({ changes }) => Object.keys(changes).length > 0).length,
  }
}

test('a tree of 200 states is predicted, applied, and then found unchanged', async () => {
  const sandbox = scratch()
  const { master } = await startFleet({ master: FIXTURE_ROOTS, minions: { web1: { grains: { sandbox } } } })
  const highstate = async (...args: string[]) =>
    tally(json(await master.brine('web1', 'state.apply', '--out=json', ...args)).web1)

  expect(await highstate('test=True')).toEqual({ total: 200, failed: 0, changed: 200 })
  expect(statSync(join(sandbox, 'web0'), { throwIfNoEntry: false })).toBeUndefined()
  expect(await highstate()).toEqual({ total: 200, failed: 0, changed: 200 })
  expect(await highstate()).toEqual({ total: 200, failed: 0, changed: 0 })

  expect(readFileSync(join(sandbox, 'web3/tls.conf'), 'utf8')).toBe(
    '# web3 tls on web1\nmotd = web service 3\nport = 8003\nworkers = 2\nadmins = ops,adm,sudo\n',
  )
  expect(readlinkSync(join(sandbox, 'web3/current'))).toBe(join(sandbox, 'web3/main.conf'))
  expect(readFileSync(join(sandbox, 'web3/reloads'), 'utf8')).toBe('reloaded\n')
})

test('a run with nothing new asks for no file contents', async () => {
  const { master } = await startFleet({ master: FIXTURE_ROOTS, minions: { web1: { grains: { sandbox: scratch() } } } })
  const fileRequests = async () => (await master.client.ask('health', {})).lanes.file.served
  await master.brine('web1', 'state.apply')
  const before = await fileRequests()
  expect((await master.brine('web1', 'state.apply')).status).toBe(0)
  expect((await fileRequests()) - before).toBe(1)
})

test('edits to files and pillar are seen by the very next run', async () => {
  const target = join(scratch(), 'motd')
  const { fleet, master } = await startFleet({
    states: {
      'motd.sls': `${target}: {file.managed: [source: salt://motd.txt, template: jinja]}`,
      'motd.txt': 'a {{ pillar.n }}\n',
    },
    pillar: { 'top.sls': "base: {'*': [n]}", 'n.sls': 'n: 1' },
    minions: { web1: {} },
  })
  const applied = async (...args: string[]) => {
    await master.brine('web1', 'state.apply', 'motd', ...args)
    return readFileSync(target, 'utf8')
  }
  expect(await applied()).toBe('a 1\n')
  writeFiles(fleet.states, { 'motd.txt': 'b {{ pillar.n }}\n' })
  writeFiles(fleet.pillar, { 'n.sls': 'n: 2' })
  expect(await applied()).toBe('b 2\n')
  expect(await applied('pillar={"n": 3}')).toBe('b 3\n')
})

test('a file of many chunks arrives whole, and a damaged cached copy is fetched again', async () => {
  const contents = Buffer.from(Array.from({ length: 3_000_001 }, (_, index) => (index * 7919) % 251))
  const out = scratch()
  const { master } = await startFleet({
    states: { 'big.bin': contents, 'big.sls': `${out}/{{ pillar.name }}: {file.managed: [source: salt://big.bin]}` },
    minions: { web1: {} },
  })
  await master.brine('web1', 'state.apply', 'big', 'pillar={name: first}')
  const cached = json(await master.brine('web1', 'cp.cache_file', 'salt://big.bin', '--out=json')).web1
  writeFiles('/', { [cached]: Buffer.alloc(contents.length) })
  await master.brine('web1', 'state.apply', 'big', 'pillar={name: second}')
  for (const name of ['first', 'second']) expect(readFileSync(join(out, name)).equals(contents)).toBe(true)
})

test('no state runs when pillar fails to render', async () => {
  const target = join(scratch(), 'made')
  const { master } = await startFleet({
    states: { 'top.sls': "base: {'*': [make]}", 'make.sls': `${target}: file.directory` },
    pillar: { 'top.sls': "base: {'*': [bad]}", 'bad.sls': 'a: 1\nb: {{ nope }}\n' },
    minions: { web1: {} },
  })
  const { status, stdout } = await master.brine('web1', 'state.apply')
  expect(status).toBe(1)
  expect(stdout).toMatch(/bad\.sls:2: .*nope/)
  expect(statSync(target, { throwIfNoEntry: false })).toBeUndefined()
})

test("the master's nodegroups and top file name apply on its minions", async () => {
  const { master } = await startFleet({
    states: { 'start.sls': 'base: {front: [match: nodegroup, web]}', 'web.sls': 'web: test.nop' },
    master: { nodegroups: { front: 'web*' }, state_top: 'start.sls' },
    minions: { web1: {} },
  })
  expect(json(await master.brine('web1', 'state.show_top', '--out=json'))).toEqual({ web1: { base: ['web'] } })
})

test('a highstate syncs custom modules, states and grains first, and only changed ones are synced again', async () => {
  const greeting = (word: string) => `
    import { defineFunction, required, text } from 'brine-cm'
    export const greet = defineFunction({
      name: 'hello.greet', summary: 'Greet.', effect: 'pure',
      params: { who: required(text, 'Whom.') },
      run: ({ who }: { who: string }) => '${word} ' + who,
    })`
  const { fleet, master } = await startFleet({
    states: {
      'top.sls': "base: {'rack:r7': [match: grain, site]}",
      'site.sls': "{{ salt['hello.greet'](grains.rack) }}: polite.always",
      '_modules/hello.ts': greeting('hello'),
      '_grains/rack.js': "export const rack = () => ({ rack: 'r7' })",
      '_states/polite.js': `
        import { converged, defineState, required, text } from 'brine-cm'
        export const always = defineState({
          name: 'polite.always', summary: 'Agree.', params: { name: required(text, 'What.') },
          plan: ({ name }) => converged(name + ', indeed'),
        })`,
    },
    minions: { web1: {} },
  })
  const states = json(await master.brine('web1', 'state.highstate', '--out=json')).web1
  expect(Object.values(states)).toMatchObject([{ result: true, comment: 'hello r7, indeed' }])

  writeFiles(fleet.states, { '_modules/hello.ts': greeting('hi') })
  expect(json(await master.brine('-G', 'rack:r7', 'saltutil.sync_all', '--out=json')).web1).toMatchObject({
    modules: ['modules.hello'],
    states: [],
    grains: [],
  })
  expect(json(await master.brine('web1', 'hello.greet', 'you', '--out=json'))).toEqual({ web1: 'hi you' })
  expect(json(await master.brine('web1', 'grains.get', 'rack', '--out=json'))).toEqual({ web1: 'r7' })
})

test("brine-call runs through the master beside the daemon, and its report joins the master's history", async () => {
  const { master, minion } = await startFleet({
    states: { 'hi.sls': '{{ pillar.word }}: test.succeed_with_changes' },
    pillar: { 'top.sls': "base: {'*': [p]}", 'p.sls': 'word: brine' },
    minions: { web1: {} },
  })
  const called = json(await minion('web1').call('state.apply', 'hi', '--out=json'))
  expect(Object.keys(called.local)).toEqual(['test_|-brine_|-brine_|-succeed_with_changes'])

  const [[jid, job]] = Object.entries(json(await master.run('jobs.list_jobs', '--out=json')))
  expect(job).toMatchObject({ Function: 'state.apply', Arguments: ['hi'], Target: 'web1', User: 'minion:web1' })
  expect(json(await master.run('jobs.lookup_jid', jid, '--out=json'))).toEqual({ web1: called.local })
  expect((await master.brine('web1', 'test.ping')).status).toBe(0)
})
