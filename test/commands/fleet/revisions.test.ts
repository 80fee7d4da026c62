import { linkSync, readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { LINKS, OVERWRITES, releases, type Way } from '../../support/deploys.ts'
import { json, startFleet, until } from '../../support/fleet.ts'
import { writeFiles } from '../../support/scratch.ts'

/** The same site applied through a master, without one, and by the master itself. */
async function startSite(way: Way, settings = {}) {
  const site = releases(way)
  site.deploy('r0')
  const started = await startFleet({ master: { ...site.options, id: 'boss', ...settings }, minions: { web1: {} } })
  const { master, minion } = started
  const solo = minion('solo', { ...site.options, file_client: 'local' })
  const runs = {
    web1: () => master.brine('web1', 'state.apply', 'saltenv=base'),
    solo: () => solo.call('state.apply', 'saltenv=base'),
    boss: () => master.run('state.orchestrate', 'site'),
  }
  return { ...site, ...started, runs: Object.entries(runs) }
}

test.each(LINKS)('a run stays on its release when %s is swapped', async (way) => {
  const { runs, hold, deploy, written, master } = await startSite(way)
  let current = 0
  for (const [id, run] of runs)
    for (const gate of ['run', 'pillar'] as const) {
      const began = `r${current}`
      const ended = await hold(gate, run, async () => {
        deploy(`r${++current}`)
        expect((await master.run('fileserver.file_list')).stdout).toContain(`www-r${current}/index`)
      })
      expect({ id, gate, ...ended, written: written(id) }).toMatchObject({ id, gate, status: 0, written: [began] })
    }
})

test.each(OVERWRITES)('after %s, what has changed fails, and the next run has the new release', async (way) => {
  const { runs, hold, deploy, written } = await startSite(way)
  let current = 0
  for (const [id, run] of runs) {
    const began = `r${current}`
    const late = await hold('run', run, () => deploy(`r${++current}`))
    expect(late.status).not.toBe(0)
    expect(late.stdout).toContain('salt://template has changed since this run began')
    expect(late.stdout).toContain('has changed since this run began. Run it again')
    expect(written(id)).toEqual([began])

    const early = await hold('pillar', run, () => deploy(`r${++current}`))
    expect(early.status).not.toBe(0)
    expect(early.stdout).toContain('Pillar failed to render')
    expect(written(id)).toEqual([])

    expect((await run()).status).toBe(0)
    expect(written(id)).toEqual([`r${current}`])
    // The minion would otherwise have this release in its cache.
    deploy(`r${++current}`)
  }
})

test('a pillar that alone is edited while it renders is rendered again', async () => {
  const { hold, live, master, minion } = await startSite('edits in place')
  const asks = [
    () => master.brine('web1', 'pillar.item', 'cert', 'key', '--out=json', '--static'),
    () => minion('solo').call('pillar.item', 'cert', 'key', '--out=json'),
  ]
  for (const [index, ask] of asks.entries()) {
    const edit = () => writeFiles(live, { 'pillar/cert.sls': `cert: ${index}`, 'pillar/key.sls': `key: ${index}` })
    expect(Object.values(json(await hold('pillar', ask, edit)))).toEqual([{ cert: index, key: index }])
  }
})

test('new neighbours and hard links change nothing that a run reads', async () => {
  const { runs, hold, written, live, root } = await startSite('edits in place')
  for (const [id, run] of runs) {
    const ended = await hold('run', run, () => {
      writeFiles(live, { [`states/${id}.swp`]: '', [`states/www-r0/${id}`]: 'r0' })
      for (const path of ['states/template', 'dev/other'])
        linkSync(join(live, path), join(root, `${id}-${path.length}`))
    })
    expect({ ...ended, written: written(id) }).toMatchObject({ status: 0, written: ['r0'] })
  }
})

test.each<[Way, boolean]>([
  ['a link above both trees', true],
  ['edits in place', false],
])('a run outlives a restart of its master, with %s', async (way, swaps) => {
  const { hold, deploy, written, master, minion } = await startSite(way)
  const run = () => minion('web1').call('state.apply', 'saltenv=base')
  const ended = await hold('run', run, async () => {
    await master.stop()
    if (swaps) deploy('r1')
    await master.start()
  })
  expect({ ...ended, written: written('web1') }).toMatchObject({ status: 0, written: ['r0'] })
})

test('a release that is removed under a run is not replaced by the next', async () => {
  const { hold, deploy, written, master, root } = await startSite('a link above both trees')
  const run = () => master.brine('web1', 'state.apply')
  const ended = await hold('run', run, () => {
    deploy('r1')
    rmSync(join(root, 'release-1'), { recursive: true })
  })
  expect(ended.status).not.toBe(0)
  expect(written('web1')).toEqual(['r0'])
})

test("another job's sync does not replace the modules of a run", async () => {
  const { hold, deploy, written, master } = await startSite('a link above both trees')
  const run = () => master.brine('web1', 'state.apply')
  const ended = await hold('run', run, async () => {
    deploy('r1')
    expect((await master.brine('web1', 'saltutil.sync_all')).stdout).toContain('modules.release')
  })
  expect({ ...ended, written: written('web1') }).toMatchObject({ status: 0, written: ['r0'] })
  expect((await master.brine('web1', 'release.name')).stdout).toContain('r1')
})

test('a rollout stays on the release that its first minion had', async () => {
  const { hold, deploy, written, master, minion } = await startSite('a link above both trees')
  await minion('web2').start()
  await master.sees('web2')
  const run = () => master.brine('web*', 'state.apply', '-b', '1')
  expect((await hold('run', run, () => deploy('r1'))).status).toBe(0)
  expect([written('web1'), written('web2')]).toEqual([['r0'], ['r0']])
})

test('a reaction is rendered from one release', async () => {
  const reactor = [{ go: ['salt://react.sls'] }]
  const { hold, deploy, master, live, root } = await startSite('a link above both trees', { reactor })
  const gate = `touch ${root}/run.reached; while [ -e ${root}/run.hold ]; do sleep 0.02; done`
  writeFiles(live, {
    'states/react.sls': `{% do salt['cmd.shell']('${gate}') %}{% from 'map.jinja' import name %}
note: {local.cmd.run: [tgt: web1, arg: ['echo {{ name }} {{ salt.release.name() }} > ${root}/reacted']]}`,
  })
  writeFiles(root, { reacted: '' })
  const fire = () => master.run('event.send', 'go')
  await hold('run', fire, () => deploy('r1'))
  expect(await until('the reaction', () => readFileSync(join(root, 'reacted'), 'utf8'))).toBe('r0 r0\n')
})

test.each<Way>(['a link above both trees', 'a rename'])(
  'releases that go live at random by %s never give a mixed run or pillar',
  async (way) => {
    const { runs, deploy, written, master } = await startSite(way)
    let current = 0
    const pillar = () => master.brine('web1', 'pillar.item', 'cert', 'key', '--out=json', '--static')
    const pauses = fc.array(fc.noBias(fc.nat(350)), { minLength: 3, maxLength: 6 })
    const property = fc.asyncProperty(pauses, async (pausesMs) => {
      const first = current
      const running = Promise.all([pillar(), ...runs.map(([, run]) => run())])
      for (const ms of pausesMs) await sleep(ms).then(() => deploy(`r${++current}`))
      const [asked, ...ended] = await running
      if (asked.status === 0) expect(json(asked).web1.key).toBe(json(asked).web1.cert)
      if (way !== 'a rename') expect([asked, ...ended]).toMatchObject(Array(4).fill({ status: 0 }))
      for (const [index, [id]] of runs.entries()) {
        const names = written(id)
        expect(names.length).toBeLessThanOrEqual(1)
        if (ended[index].status === 0) expect(Number(names[0].slice(1))).toBeGreaterThanOrEqual(first)
      }
    })
    await fc.assert(property, { seed: 30487, numRuns: 8, endOnFailure: true })
    for (const [id, run] of runs) expect([(await run()).status, written(id)]).toEqual([0, [`r${current}`]])
  },
)
