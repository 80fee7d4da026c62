import { join } from 'node:path'
import type { Fleet, Master, Minion } from '../../scripts/fleet/fleet.ts'
import { encodeValue } from '../../shared/data/values/codec.ts'
import { fromPayload } from '../../shared/protocol/payload.ts'
import { note } from '../measure/benchmark.ts'
import { runJob } from '../measure/jobs.ts'

export interface Rehearsal {
  /** Stopped. */
  readonly minion: Minion
  readonly grains: Uint8Array
  readonly report: Uint8Array
}

/** Takes the grains and the highstate report for simulated minions from a real one. The master must be running. */
export async function rehearse(fleet: Fleet, id: string): Promise<Rehearsal> {
  const minion = await fleet.addMinion(id, { grains: { sandbox: join(fleet.folder, 'sandbox') } }).start()
  const samples = await samplesFrom(fleet.master, id, () => minion.log)
  await minion.stop()
  return { minion, ...samples }
}

/** Has a real minion of either kind give its grains and run a highstate. */
export async function samplesFrom(master: Master, id: string, log: () => string): Promise<Omit<Rehearsal, 'minion'>> {
  const payloadOf = async (fun: string): Promise<Uint8Array> => {
    const [outcome] = await runJob(master.client, { minions: [id], fun })
    if (outcome?.status === 'succeeded' && outcome.payload) return outcome.payload
    throw new Error(`${fun} failed on a real minion:\n${log()}`)
  }
  const grains = encodeValue(fromPayload(await payloadOf('grains.items')))
  const report = await payloadOf('state.apply')
  note(`a real minion's report: ${encodeValue(fromPayload(report)).length} bytes, ${report.length} compressed`)
  return { grains, report }
}
