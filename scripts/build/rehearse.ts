// Runs the commands and some jobs in a scratch folder, on loopback, so that their launchers save the bytecode of what a run
// calls. Each adds to what the runs before it recorded. Daemons have no cache: they start once, and it would cost them memory.
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { Fleet, type Master, type Minion } from '../fleet/fleet.ts'
import type { Launch } from '../fleet/processes.ts'

const TREE = fileURLToPath(new URL('rehearsal', import.meta.url))
const ROOTS = { file_roots: { base: [`${TREE}/states`] }, pillar_roots: { base: [`${TREE}/pillar`] } }

const recording = (bundle: string): Launch => ({ env: { BRINE_RECORD_CODE_CACHE: bundle } })

async function record(machine: Master | Minion, name: string, ...args: string[]): Promise<void> {
  const { status, stdout, stderr } = await machine.command(name, args, recording(name)).ended()
  if (status !== 0) throw new Error(`${name} ${args.join(' ')} went wrong:\n${stdout}${stderr}`)
}

async function rehearseWithMaster({ master }: Fleet, minion: Minion): Promise<void> {
  await master.start()
  // Its jobs share the bundle of brine-call.
  await minion.start(recording('brine-call'))
  await record(master, 'brine', '--timeout=60', 'served', 'test.ping')
  // The first run changes everything, and the second nothing.
  for (const _ of [1, 2]) await record(master, 'brine', '--timeout=60', 'served', 'state.apply')
  await record(master, 'brine-run', 'jobs.list_jobs')
  await minion.stop()
  // This waits for the last job too, which writes its cache as it exits.
  await minion.daemon?.ended()
}

async function rehearse(scratch: string): Promise<void> {
  const fleet = await Fleet.create(scratch, { ...ROOTS, auto_accept: true })
  const addMinion = (id: string): Minion => {
    const minion = fleet.addMinion(id, ROOTS)
    return minion.configure({ grains: { scratch: minion.folder } })
  }
  try {
    await rehearseWithMaster(fleet, addMinion('served'))
    const masterless = addMinion('masterless')
    for (const _ of [1, 2]) await record(masterless, 'brine-call', '--local', 'state.apply')
  } finally {
    await fleet.destroy()
  }
}

const scratch = mkdtempSync(join(tmpdir(), 'brine-build-'))
await rehearse(scratch).finally(() => rmSync(scratch, { recursive: true }))
