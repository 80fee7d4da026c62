import { randomUUID } from 'node:crypto'
import type { PeerAccess, PeerResult } from '../../modules/api/agent.ts'
import type { Value } from '../../shared/data/values/value.ts'
import { type Call, encodeArguments } from '../../shared/protocol/job.ts'
import { realOfPayload } from '../../shared/protocol/payload.ts'
import type { PeerCall } from '../../shared/protocol/peer-calls.ts'
import type { Secrets } from '../../shared/secrets/secrets.ts'
import type { Channel } from './channel.ts'

/** The longest that one request waits, so that the master does not wait long for a caller that has gone. */
const POLL_MS = 10_000

/** Secrets stay marked in both directions: those in the arguments for the history, and those in results for this run. */
export function peerAccess(channel: Channel, secrets: Secrets, jid?: string): PeerAccess {
  const requestFor = (call: Call): PeerCall => ({
    fun: call.fun,
    args: encodeArguments(secrets.markArguments(call)),
    ticket: randomUUID(),
    jid,
  })

  function open(payload: Uint8Array): Value {
    const real = realOfPayload(payload)
    secrets.add(real.secrets)
    return real.value
  }

  return {
    async publish(call, target, timeoutMs) {
      const deadline = performance.now() + timeoutMs
      const job = await channel.request('peerPublish', { ...requestFor(call), ...target, timeoutMs })
      const results = new Map<string, PeerResult | undefined>(job.minions.map((minion) => [minion, undefined]))
      const awaited = new Set(job.minions)
      while (job.jid !== undefined && awaited.size > 0) {
        const waitMs = Math.min(Math.ceil(deadline - performance.now()), POLL_MS)
        const query = { jid: job.jid, minions: [...awaited], waitMs: waitMs > 0 ? waitMs : undefined }
        for (const { minion, retcode, payload } of (await channel.request('peerResults', query)).outcomes) {
          awaited.delete(minion)
          if (payload !== null) results.set(minion, { value: open(payload), failed: retcode !== 0 })
        }
        if (waitMs <= 0) break
      }
      return results
    },
    async run(call) {
      const { payload, failed } = await channel.request('peerRun', requestFor(call))
      return { value: open(payload), failed }
    },
  }
}
