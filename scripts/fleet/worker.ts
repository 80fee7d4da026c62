import type { Master } from './fleet.ts'
import type { Command } from './processes.ts'

/** Starts `brine-worker` on a master's configuration, whether or not that master runs, and waits until it has joined. */
export async function startWorker(machine: Master): Promise<Command> {
  const worker = machine.command('brine-worker', ['-l', 'info'])
  await worker.logs(/is taking renders/)
  return worker
}
