import { randomBytes } from 'node:crypto'
import type { PillarQuery } from '../../modules/api/agent.ts'
import { decodeDict, encodeValue } from '../../shared/values/codec.ts'
import { Dict } from '../../shared/values/dict.ts'
import type { MinionConfig } from '../config/minion-config.ts'
import { MasterFiles } from '../files/master-files.ts'
import type { Channel } from '../link/channel.ts'
import type { Upstream } from './upstream.ts'

export function masterUpstream(
  channel: Channel,
  config: MinionConfig,
  onGrains?: (grains: Dict) => Promise<void>,
): Upstream {
  return {
    files: new MasterFiles(channel, config.paths.fileCache),
    fetchPillar: (query, context) => fetchPillar(channel, query, context.grains),
    async grainsChanged(grains) {
      await onGrains?.(grains)
      await channel.request('grains', { grains: encodeValue(grains) })
    },
    report: () => {},
  }
}

export async function fetchPillar(channel: Channel, query: PillarQuery, grains: Dict): Promise<Dict> {
  const ticket = randomBytes(12).toString('base64url')
  const { parts } = await channel.request('pillar', { ...query, ticket, grains: encodeValue(grains) })
  const pillar = new Dict(parts.flatMap((part) => [...decodeDict(part)]))
  pillar.ordered = true
  return pillar
}
