import { counted } from '../../../shared/base/text/words.ts'
import { safeUrl } from '../../../shared/system/http/client.ts'
import type { WebhookHealth } from '../../control/protocol/health.ts'
import type { MasterOptions } from '../../core/config.ts'
import type { Store } from '../../core/store.ts'

/** Where the returner leaves its latest fault, as text, so that every master of a cluster can show it. */
export const FAULT_RECORD = { collection: 'webhook', key: 'fault' } as const

export async function webhookHealth({ webhook_url }: MasterOptions, store: Store): Promise<WebhookHealth | undefined> {
  if (webhook_url === undefined) return undefined
  const [{ size }, record] = await Promise.all([
    store.outbox(1),
    store.record(FAULT_RECORD.collection, FAULT_RECORD.key),
  ])
  const fault = size === 0 || record === undefined ? undefined : Buffer.from(record.value).toString()
  return { url: safeUrl(webhook_url), queued: size, fault }
}

export function unpostedMessage(count: number): string {
  return `the history is past keep_jobs_megabytes, and dropped ${counted(count, 'report')} that the webhook had not taken; see to the receiver at webhook_url, or raise that option`
}
