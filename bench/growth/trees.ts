import { randomBytes } from 'node:crypto'
import { appendFileSync, cpSync, mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { hashFile } from '../../shared/system/files/tree.ts'
import { bareTransferMs } from '../bare/transfer.ts'
import { FLEET_TREE } from '../measure/benchmark.ts'
import { cpuMsDuring, peakMegabytesDuring } from '../measure/process-tree.ts'
import { figure, millisecondsOf } from '../measure/statistics.ts'
import { atEachSize, brine, medianOf, pidOf, sandboxOf, writeFile } from './real-minions.ts'
import { type Finding, findingOf, limitOf, type Study } from './series.ts'

const STATES_PER_APP = 10
const FILES_PER_FOLDER = 50
/** The master hashes a file again at each walk until it is this old. */
const SETTLING_MS = 2100
/** What one user takes in the YAML that `growPillar`'s template renders. */
const BYTES_PER_USER = 160
const TOP = "base: {'*': [site]}\n"

/** The fleet tree, with more applications in its pillar. */
export async function growStates({ folder, sizes }: Study): Promise<Finding> {
  const counts = sizes(20, 200, 2000).map((apps) => apps * STATES_PER_APP)
  const readings = await atEachSize(folder, counts, ['web1'], async (count, fleet, minions) => {
    cpSync(FLEET_TREE, fleet.folder, { recursive: true })
    const role = join(fleet.pillar, 'role.sls')
    writeFile(role, readFileSync(role, 'utf8').replace('range(20)', `range(${count / STATES_PER_APP})`))
    const apply = (summary: string) => brine(fleet, ['web1', 'state.apply'], new RegExp(`^Succeeded: ${summary}$`, 'm'))
    const first = await millisecondsOf(() => apply(`${count} \\(changed=${count}\\)`))
    const unchanged = await medianOf(() => millisecondsOf(() => apply(`${count}`)))
    const memory = await peakMegabytesDuring(minions.map(pidOf), () => apply(`${count}`))
    return { first, unchanged, memory }
  })
  return findingOf('states', counts, readings, {
    first: ['First highstate', 'ms', 'linear'],
    unchanged: ['Highstate, nothing to change', 'ms', 'linear'],
    memory: ["Minion's peak memory", 'MB', 'linear'],
  })
}

export async function growFiles({ folder, sizes }: Study): Promise<Finding> {
  const counts = sizes(500, 5000, 50_000)
  const readings = await atEachSize(folder, counts, ['web1'], async (count, fleet) => {
    for (let index = 0; index < count; index++) {
      const path = join(fleet.states, 'files', String(Math.floor(index / FILES_PER_FOLDER)), `${index}.conf`)
      writeFile(path, `setting = ${index}\n`.repeat(50))
    }
    const sandbox = sandboxOf(fleet, 'web1')
    writeFile(join(fleet.states, 'all.sls'), `${sandbox}: {file.recurse: [{source: 'salt://files'}]}\n`)
    writeFile(
      join(fleet.states, 'one.sls'),
      `${sandbox}/0/0.conf: {file.managed: [{source: 'salt://files/0/0.conf'}]}\n`,
    )
    await sleep(SETTLING_MS)

    const copy = await millisecondsOf(() => brine(fleet, ['web1', 'state.apply', 'all'], /\(changed=1\)/))
    const copied = readdirSync(sandbox, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile())
    if (copied.length !== count) throw new Error(`${copied.length} of ${count} files were copied`)
    const applyAgain = (sls: string) => () => brine(fleet, ['web1', 'state.apply', sls], /^Succeeded: 1$/m)
    return {
      copy,
      check: await medianOf(() => millisecondsOf(applyAgain('all'))),
      scan: await medianOf(() => cpuMsDuring(pidOf(fleet.master), applyAgain('one'))),
    }
  })
  const finding = findingOf('files in the tree', counts, readings, {
    copy: ['`file.recurse` of them all, first run', 'ms', 'linear'],
    check: ['The same, nothing to change', 'ms', 'linear'],
    scan: ['Master CPU for a run that uses one', 'ms', 'flat'],
  })
  const growth = (readings.at(-1)?.scan ?? 0) / (readings[0]?.scan ?? 0)
  return {
    ...finding,
    limit: limitOf('Master CPU for a run that uses one file, largest tree against smallest', growth, 2, 'x'),
  }
}

export async function growPillar({ folder, sizes }: Study): Promise<Finding> {
  const kilobytes = sizes(100, 1000)
  const readings = await atEachSize(folder, kilobytes, ['web1'], async (size, fleet) => {
    cpSync(FLEET_TREE, fleet.folder, { recursive: true })
    const users = Math.ceil((size * 1000) / BYTES_PER_USER)
    const setTeam = (edition: number): void =>
      writeFile(join(fleet.pillar, 'teams.yaml'), `ops: {size: ${users}, first_uid: ${edition}, groups: [adm]}\n`)
    const cpuOfFetch = (edition: number): Promise<number> =>
      cpuMsDuring(pidOf(fleet.master), () =>
        brine(fleet, ['web1', 'pillar.get', 'users:ops000:uid'], new RegExp(`^ +${edition}$`, 'm')),
      )
    const render = await medianOf((edition) => {
      setTeam(edition)
      return cpuOfFetch(edition)
    })
    setTeam(1000)
    await brine(fleet, ['web1', 'state.apply'], /\(changed=200\)/)
    const warm = await medianOf(() => cpuOfFetch(1000))
    const highstate = await medianOf(() => millisecondsOf(() => brine(fleet, ['web1', 'state.apply'], /: 200$/m)))
    return { render, warm, highstate }
  })
  return findingOf('KB of pillar', kilobytes, readings, {
    render: ['Master CPU for a job that reads it, after an edit', 'ms', 'linear'],
    warm: ['The same, warm', 'ms', 'linear'],
    highstate: ['Highstate, nothing to change', 'ms', 'linear'],
  })
}

export async function growOneFile({ folder, sizes }: Study): Promise<Finding> {
  const megabytes = sizes(100, 1000)
  const ids = ['web1', 'web2', 'web3']
  const readings = await atEachSize(folder, megabytes, ids, async (size, fleet, minions) => {
    const source = join(fleet.states, 'image')
    writeFile(join(fleet.states, 'top.sls'), TOP)
    writeFile(
      join(fleet.states, 'site.sls'),
      "{{ grains.sandbox }}/image: {file.managed: [{source: 'salt://image'}]}\n",
    )
    for (let written = 0; written < size; written++) appendFileSync(source, randomBytes(1e6))
    for (const id of ids) mkdirSync(sandboxOf(fleet, id), { recursive: true })

    const sending = millisecondsOf(() => brine(fleet, ['*', 'state.apply'], /\(changed=1\)/))
    const peakOf = (pids: number[]): Promise<number> => peakMegabytesDuring(pids, () => sending)
    const [time, master, allMinions] = await Promise.all([
      sending,
      peakOf([pidOf(fleet.master)]),
      peakOf(minions.map(pidOf)),
    ])
    const copies = ids.map((id) => join(sandboxOf(fleet, id), 'image'))
    const digest = hashFile(source, size * 1e6)
    if (copies.some((path) => hashFile(path, size * 1e6) !== digest)) throw new Error('a copy differs')
    const bare = await bareTransferMs(
      source,
      digest,
      ids.map((id) => join(sandboxOf(fleet, id), 'plain')),
    )
    return { time, bare, master, minion: allMinions / ids.length }
  })
  rmSync(folder, { recursive: true, maxRetries: 5 })
  const finding = findingOf(`MB in one file, sent to ${ids.length} minions`, megabytes, readings, {
    time: ['Until all have written it', 'ms', 'linear'],
    master: ["Master's peak memory", 'MB', 'flat'],
    minion: ["Each minion's peak memory", 'MB', 'flat'],
  })
  const { time = 0, bare = 0 } = readings.at(-1) ?? {}
  const what = `The largest file, against plain TCP with SHA-256 and a synced write (${figure(bare)} ms)`
  return { ...finding, limit: limitOf(what, time / bare, 3, 'x') }
}
