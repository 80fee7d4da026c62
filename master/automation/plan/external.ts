import type { Failure } from '../../../modules/pillar/assemble/parts.ts'
import { Recorder } from '../../../modules/pillar/compile/readings.ts'
import { type RenderedPart, renderPart } from '../../../modules/pillar/compile/render-part.ts'
import { readPillarSettings, subjectOf } from '../../../modules/pillar/settings.ts'
import { messageOf } from '../../../shared/base/errors/brine-error.ts'
import { decodeDict } from '../../../shared/data/values/codec.ts'
import { silentLogger } from '../../../shared/system/log/logger.ts'
import { openExtensions } from '../../../states/extensions/open.ts'
import type { MasterConfig } from '../../core/config.ts'
import { MasterTops } from '../../core/pillar/master-tops.ts'
import type { External } from './compile/pillars.ts'
import type { SentMinion, Setup } from './compile/tasks.ts'

const MINIONS_AT_ONCE = 16
const NOTHING: External = { pillar: new Map(), tops: new Map() }

/**
 * Adds what the master's own commands and services say of each minion: `cmd_json`, `http_json`, `master_tops` and their
 * like. They are given nothing from a revision, so each is asked once, and its answer serves both.
 */
export async function withExternalData(
  minions: readonly Omit<SentMinion, 'external'>[],
  { opts }: MasterConfig,
  { deployed: { pins }, pinned }: Pick<Setup, 'deployed' | 'pinned'>,
): Promise<SentMinion[]> {
  const settings = readPillarSettings(opts)
  const sources = settings.externalSources.flatMap((source, index) =>
    source.kind === 'builtIn' && !source.isPure && !source.seesPillar ? index : [],
  )
  const masterTops = new MasterTops(opts, settings.pillar_render_timeout * 1000, silentLogger)
  const sent = minions.map((minion) => ({ ...minion, external: NOTHING }))
  if (sources.length === 0 && !masterTops.isConfigured) return sent

  await eachAtOnce(sent, MINIONS_AT_ONCE, async (minion) => {
    const subject = subjectOf(settings, minion.id, decodeDict(minion.grains), pinned)
    const setup = { settings, pins, subject, openExtensions, log: silentLogger, pillar: [], noteImpure() {} }
    const pillar = new Map<number, RenderedPart | Failure>()
    for (const index of sources)
      pillar.set(index, await renderPart({ kind: 'external', index }, { ...setup, recorder: new Recorder() }))
    minion.external = { pillar, tops: await masterTops.assignedTo(subject).catch(messageOf) }
  })
  return sent
}

export async function eachAtOnce<T>(
  items: readonly T[],
  limit: number,
  work: (item: T) => Promise<void>,
): Promise<void> {
  const waiting = items.values()
  const worker = async (): Promise<void> => {
    for (const item of waiting) await work(item)
  }
  await Promise.all(Array.from({ length: limit }, worker))
}
