// `npm run bench:highstate`: whole commands, through a real master and minion, on a tree of 200 states.
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { parseArgs } from 'node:util'
import { Fleet } from '../scripts/fleet/fleet.ts'
import type { Ended } from '../scripts/fleet/processes.ts'

const TREE = fileURLToPath(new URL('../test/fixtures/fleet', import.meta.url))
const ROOTS = { file_roots: { base: [join(TREE, 'states')] }, pillar_roots: { base: [join(TREE, 'pillar')] } }

/** Prints how long a command takes. A run counts only if its output matches `expected`. */
async function measure(label: string, runs: number, expected: RegExp, command: () => Promise<Ended>): Promise<void> {
  const times: number[] = []
  while (times.length < runs) {
    const startedAt = performance.now()
    const { status, stdout, stderr } = await command()
    times.push(Math.round(performance.now() - startedAt))
    if (status !== 0 || !expected.test(stdout)) throw new Error(`${label} went wrong:\n${stdout.slice(-500)}${stderr}`)
  }
  times.sort((a, b) => a - b)
  const spread = runs === 1 ? '' : ` (median of ${runs}; ${times[0]} to ${times.at(-1)})`
  console.log(`${label.padEnd(48)}${String(times[runs >> 1]).padStart(6)} ms${spread}`)
}

const runs = Number(parseArgs({ options: { runs: { type: 'string', default: '11' } } }).values.runs)
const fleet = await Fleet.create(mkdtempSync(join(tmpdir(), 'brine-bench-')), { ...ROOTS, auto_accept: true })
try {
  const master = await fleet.master.start()
  const minion = await fleet.addMinion('web1', { ...ROOTS, grains: { sandbox: join(fleet.folder, 'sandbox') } }).start()
  await master.sees('web1')
  const unchanged = /^Succeeded: 200$/m
  await measure('brine web1 test.ping', runs, /True/, () => master.brine('web1', 'test.ping'))
  await measure('brine web1 state.apply, 200 changed', 1, /\(changed=200\)/, () => master.brine('web1', 'state.apply'))
  await measure('brine web1 state.apply, 200 unchanged', runs, unchanged, () => master.brine('web1', 'state.apply'))
  await measure('brine-call --local state.apply, 200 unchanged', runs, unchanged, () =>
    minion.call('--local', 'state.apply'),
  )
} finally {
  await fleet.destroy()
  rmSync(fleet.folder, { recursive: true, force: true })
}
