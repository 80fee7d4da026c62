import { join } from 'node:path'
import { type JobRecords, Journal, type JournalStatus } from '../../minion/jobs/journal.ts'
import { type Credentials, loadCredentials } from '../../minion/link/credentials.ts'
import type { Report } from '../../shared/protocol/messages.ts'
import { KeyPair } from '../../shared/system/crypto/keys.ts'
import type { PinnedMaster } from '../../shared/system/crypto/minion-keys.ts'

export interface Disk {
  readonly credentials: Credentials
  readonly records: JobRecords & Pick<Journal, 'start' | 'finish'>
}

/** What a real minion keeps, recovered as a real daemon does when it starts. */
export async function realDisk(folder: string): Promise<Disk> {
  const records = await Journal.open(join(folder, 'journal'))
  await records.reap()
  await records.trim()
  return { credentials: await loadCredentials(join(folder, 'pki')), records }
}

export function memoryDisk(): Disk {
  let pinned: PinnedMaster | undefined
  const credentials: Credentials = {
    keys: new KeyPair(),
    pinLocation: 'memory',
    pinned: () => pinned,
    async pin(master) {
      pinned = master
    },
  }
  return { credentials, records: new MemoryRecords() }
}

/** Keeps no report once it is delivered. */
class MemoryRecords implements JobRecords {
  readonly #statuses = new Map<string, JournalStatus>()
  readonly #spool = new Map<string, Report>()

  statusOf(jid: string): JournalStatus {
    return this.#statuses.get(jid) ?? 'unknown'
  }

  async admit(jid: string): Promise<void> {
    this.#statuses.set(jid, 'admitted')
  }

  async withdraw(jid: string): Promise<void> {
    this.#statuses.delete(jid)
  }

  async start(jid: string): Promise<boolean> {
    if (this.statusOf(jid) !== 'admitted') return false
    this.#statuses.set(jid, 'started')
    return true
  }

  async finish(report: Report): Promise<string> {
    this.#statuses.set(report.jid, 'finished')
    this.#spool.set(report.jid, report)
    return report.jid
  }

  undelivered(): string[] {
    return [...this.#spool.keys()]
  }

  sizeOf(jid: string): number {
    return this.#spool.get(jid)?.payload.length ?? 0
  }

  async readReport(jid: string): Promise<Report | undefined> {
    return this.#spool.get(jid)
  }

  async markDelivered(jid: string): Promise<void> {
    this.#spool.delete(jid)
  }

  async offerAgain(jid?: string): Promise<boolean> {
    return jid !== undefined && this.#spool.has(jid)
  }

  async noteGeneration(): Promise<boolean> {
    return false
  }
}
