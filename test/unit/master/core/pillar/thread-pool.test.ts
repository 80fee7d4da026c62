import { closeSync, existsSync, openSync, readFileSync, rmSync } from 'node:fs'
import { availableParallelism } from 'node:os'
import { join } from 'node:path'
import { describe, expect, test, vi } from 'vitest'
import { ownPool, pillarRig, top } from '../../../../support/pillar.ts'

const patiently = { timeout: 60_000 }
/** Starts a grandchild, records its pid, and waits for it. */
const HANG = 'sleep 100 & echo $! >> ROOT/pids; wait'

const TROUBLE = `
import { execSync } from 'node:child_process'
import { existsSync } from 'node:fs'
const define = (name, effect, run) => ({ name: 'trouble.' + name, summary: '', params: {}, effect, run })
export const none = define('none', 'pure', () => {})
export const spin = define('spin', 'pure', () => { for (;;); })
export const wait = define('wait', 'pure', () => new Promise(() => {}))
export const exit = define('exit', 'pure', () => process.exit(3))
export const hoard = define('hoard', 'pure', () => { for (const all = []; ; ) all.push({ n: all.length }, 'x' + all.length) })
export const block = define('block', 'writes', () => { execSync('${HANG}') })
export const crash = define('crash', 'writes', () => process.exit(3))
export const linger = define('linger', 'writes', async () => {
  while (!existsSync('ROOT/pillar/open')) await new Promise((resolve) => setTimeout(resolve, 10))
})`

/** Each minion's id says what its render does. */
function troubledRig({ config = {}, queue = ownPool({ threads: 1 }) } = {}) {
  const call = `salt['cmd.shell']('${HANG}') if grains.id == 'hang' else salt['trouble.' ~ grains.id]()`
  return pillarRig({
    files: { 'top.sls': top('a'), 'a.sls': `{% do ${call} %}ok: true` },
    states: { '_modules/trouble.js': TROUBLE },
    config,
    queue,
  })
}

/** A killed orphan stays a zombie where nothing collects it, as in some containers. */
function isRunning(pid) {
  return existsSync(`/proc/${pid}`) && !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'))
}

const programsEnd = (rig) => vi.waitFor(() => expect(rig.lines('pids').map(isRunning)).toEqual([false]), patiently)

test('threads start with the first task and stop when idle', async () => {
  const rig = troubledRig({ queue: ownPool({ idleMs: 50 }) })
  expect(rig.queue.stats().computing.workers).toBe(0)
  await rig.get('none')
  expect(rig.queue.stats()).toMatchObject({ computing: { workers: 1 }, waiting: { workers: 0 } })
  await vi.waitUntil(() => rig.queue.stats().computing.workers === 0, patiently)
  rig.write({ 'a.sls': 'again: true' })
  expect(await rig.get()).toEqual({ again: true })
})

test('a thread that ran commands closes no descriptor of the master when it stops', async () => {
  const files = { 'top.sls': top('a'), 'a.sls': "said: {{ salt['cmd.run']('echo hello') }}" }
  const rig = pillarRig({ files, queue: ownPool() })
  expect(await rig.get()).toEqual({ said: 'hello' })
  // These take the lowest free numbers, and so those that the command's pipes had.
  const descriptors = Array.from({ length: 50 }, () => openSync('/dev/null', 'r'))
  await rig.queue.close()
  expect(() => descriptors.map((descriptor) => closeSync(descriptor))).not.toThrow()
})

describe('at the deadline', () => {
  /** Two services on one pool. The one without a short deadline loads the threads' code first. */
  async function rigs() {
    const patient = troubledRig()
    patient.write({ open: '' })
    await patient.get('linger')
    rmSync(join(patient.folder, 'open'))
    return { patient, hasty: troubledRig({ config: { pillar_render_timeout: 3 }, queue: patient.queue }) }
  }

  test('a render that never yields is named, and its worker replaced', async () => {
    const { patient, hasty } = await rigs()
    await expect(hasty.get('spin')).rejects.toThrow("SLS 'a' in 'base': took longer than 3 s")
    expect(await patient.get('none')).toEqual({ ok: true })
    expect(hasty.queue.stats()).toMatchObject({ timedOut: 1, crashes: 0 })
  })

  test.each(['hang', 'block'])('what a render started is killed (%s)', async (id) => {
    const { hasty } = await rigs()
    await expect(hasty.get(id)).rejects.toThrow('took longer than 3 s')
    await programsEnd(hasty)
    await vi.waitUntil(() => hasty.queue.stats().waiting.workers === 0, patiently)
  })

  test('a task that shares the thread is left to finish', async () => {
    const { patient, hasty } = await rigs()
    const answer = patient.get('linger')
    await expect(hasty.get('hang')).rejects.toThrow('took longer')
    await programsEnd(hasty)
    patient.write({ open: '' })
    expect(await answer).toEqual({ ok: true })
  })
})

describe('a crash', () => {
  test.each([
    ['exit', 'its worker crashed: it exited with status 3'],
    ['hoard', 'its worker ran out of memory at 64 MB'],
  ])('costs only its own request (%s)', async (id, reason) => {
    const rig = troubledRig({ queue: ownPool({ memoryMb: 64 }) })
    await expect(rig.get(id)).rejects.toThrow(`SLS 'a' in 'base': ${reason}`)
    expect(await rig.get('none')).toEqual({ ok: true })
    expect(rig.queue.stats().crashes).toBe(1)
  })

  test('in a shared thread is tried again without its neighbours', async () => {
    const rig = troubledRig()
    const neighbour = rig.get('linger')
    await vi.waitUntil(() => rig.queue.stats().waiting.running === 1, patiently)
    const culprit = rig.get('crash').catch((error) => error.message)
    await vi.waitUntil(() => rig.queue.stats().crashes === 1, patiently)
    rig.write({ open: '' })
    expect([await neighbour, await culprit]).toEqual([{ ok: true }, expect.stringContaining('its worker crashed')])
  })

  test('that every minion would meet is not repeated for each', async () => {
    const rig = troubledRig()
    const results = await Promise.allSettled(Array.from({ length: 20 }, () => rig.get('exit')))
    expect(results.every(({ status }) => status === 'rejected')).toBe(true)
    expect(rig.queue.stats().crashes).toBe(2)
  })
})

test('closing rejects what is unfinished and ends its programs', async () => {
  const rig = troubledRig()
  const answer = rig.get('hang').catch((error) => error.code)
  await vi.waitUntil(() => rig.lines('pids').length === 1, patiently)
  await rig.queue.close()
  expect(await answer).toBe('unavailable')
  await programsEnd(rig)
})

test('a thread past one for each core starts for a quick render that would wait behind long ones', async () => {
  const cores = availableParallelism()
  const rig = troubledRig({ queue: ownPool({ threads: cores + 1 }) })
  rig.write({ 'a.sls': "{% if grains.id.startswith('long') %}{% do salt['trouble.wait']() %}{% endif %}ok: true" })
  await rig.get('none')
  for (let index = 0; index < cores; index++) rig.get(`long${index}`).catch(() => {})
  await vi.waitUntil(() => rig.queue.stats().computing.running === cores, patiently)
  expect(await rig.get('quick')).toEqual({ ok: true })
  expect(rig.queue.stats().computing).toMatchObject({ workers: cores + 1, running: cores })
})
