import { randomUUID } from 'node:crypto'
import type { PillarQuery, Progress } from '../../modules/api/agent.ts'
import type { Environment } from '../../modules/api/context.ts'
import { decodeDict, encodeValue } from '../../shared/data/values/codec.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { grainsReport } from '../../shared/protocol/grains-report.ts'
import { type HeldParts, MAX_HELD_PARTS, withHeld } from '../../shared/protocol/held-pillar.ts'
import type { Commit } from '../../shared/system/files/git-pins.ts'
import type { Logger } from '../../shared/system/log/logger.ts'
import type { MinionConfig } from '../config/minion-config.ts'
import { MasterFiles } from '../files/master-files.ts'
import { type Channel, fleetAccess } from '../link/channel.ts'
import { EventSpool } from '../link/event-spool.ts'
import { peerAccess } from '../link/peer-access.ts'
import { SecretMemory } from './secret-memory.ts'
import type { Upstream } from './upstream.ts'

interface JobHooks {
  readonly jid?: string
  onGrains?(grains: Dict): Promise<void>
  onProgress?(progress: Progress): void
}

interface PillarHooks {
  readonly held?: HeldParts
  readonly noteSecret?: Environment['noteSecret']
  noteCommits?(commits: readonly Commit[]): void
}

export function masterUpstream(
  channel: Channel,
  config: MinionConfig,
  log: Logger,
  { jid, onGrains, onProgress }: JobHooks = {},
): Upstream {
  const files = new MasterFiles(channel, config.paths.fileCache, jid)
  const events = new EventSpool(config.paths.eventSpool, channel, log)
  return {
    fleet: (secrets) => ({ ...fleetAccess(channel, events, secrets, jid), peer: peerAccess(channel, secrets, jid) }),
    files,
    secretMemory: (ownLog) => SecretMemory.of(config, ownLog),
    fetchPillar: async (query, { environment: { grains, noteSecret } }, held) =>
      fetchPillar(channel, { ...query, revision: await files.revision() }, grains, {
        held,
        noteSecret,
        noteCommits: (commits) => files.noteCommits(commits),
      }),
    commits: () => files.commits,
    fetchTops: async (grains) => new Map((await channel.request('tops', { grains: encodeValue(grains) })).assigned),
    async grainsChanged(grains) {
      await onGrains?.(grains)
      await channel.request('grains', { grains: grainsReport(encodeValue(grains), config.options) })
    },
    report: (progress) => onProgress?.(progress),
  }
}

export async function fetchPillar(
  channel: Channel,
  query: PillarQuery & { readonly revision?: string },
  grains: Dict,
  { held, noteSecret, noteCommits }: PillarHooks = {},
): Promise<Dict> {
  const answer = await channel.request('pillar', {
    ...query,
    ticket: randomUUID(),
    grains: encodeValue(grains),
    held: held?.keys().slice(-MAX_HELD_PARTS),
  })
  const { secrets, commits } = answer
  if (commits) noteCommits?.(commits)
  for (const secret of secrets) noteSecret?.(secret)
  const pillar = new Dict(withHeld(answer, held).flatMap((part) => [...decodeDict(part)]))
  pillar.ordered = true
  return pillar
}
