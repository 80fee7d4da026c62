import { readPillarSettings } from '../../../../modules/pillar/settings.ts'
import { remember } from '../../../../shared/base/collections/remember.ts'
import { DECLARED_OPTIONS } from '../../../../shared/config/load.ts'
import { SHARED_WITH_MINIONS } from '../../../../shared/config/master-options.ts'
import { MINION_FACTS } from '../../../../shared/config/minion-options.ts'
import { defaultsOf } from '../../../../shared/config/read-options.ts'
import { decodeDict, encodeValue } from '../../../../shared/data/values/codec.ts'
import { Dict } from '../../../../shared/data/values/dict.ts'
import { repr, str } from '../../../../shared/data/values/repr.ts'
import { configuredSecrets } from '../../../../shared/secrets/stored.ts'
import type { Verdict } from '../../../../states/plan/verdict.ts'
import { CacheBudget } from '../../../core/pillar/cache-budget.ts'
import type { CurrentRender } from './current-render.ts'
import { Overlays, type PillarPatches } from './overlays.ts'
import { type External, type Minion, Pillars } from './pillars.ts'
import { Planner } from './planner.ts'
import { Reach } from './reach.ts'
import { type Environments, openRevision, type Revision, type Trees } from './revision.ts'
import { Runaways } from './runaways.ts'
import { StandIns } from './stand-ins.ts'

/** All that a plan's thread is started with. It is plain data. */
export interface Setup {
  /** The master's configuration, and the part of it that its files set, encoded. */
  readonly opts: Uint8Array
  readonly settings: Uint8Array
  readonly from: Trees
  readonly to: Trees
  readonly deployed: Trees
  /** Those that the revisions stand in for. */
  readonly environments: Environments
  /** Those that the minions are configured with, if any. */
  readonly pinned: Partial<Environments>
  readonly salt: Uint8Array
  /** The renders that ended an earlier thread, each with how. */
  readonly barred: readonly (readonly [string, string])[]
}

export interface SentMinion {
  readonly id: string
  readonly grains: Uint8Array
  readonly external: External
}

export interface SentVerdict extends Pick<Verdict, 'kind' | 'key'> {
  readonly id: string
  /** Encoded. */
  readonly details: Uint8Array
  readonly needsHost: boolean
}

/** How much work was not shared. */
export type Work = Record<'pillar_renders' | 'sls_renders' | 'file_renders' | 'compiles', number>

export interface Tasks {
  judge(minions: readonly SentMinion[]): Promise<SentVerdict[]>
  work(nothing: null): Promise<Work>
  fileOverlays(nothing: null): Promise<Uint8Array>
  pillarPatches(minions: readonly SentMinion[]): Promise<PillarPatches[]>
}

const CACHE_BYTES = 96 * 2 ** 20

export async function openTasks(setup: Setup, current: CurrentRender): Promise<Tasks> {
  const { environments, pinned } = setup
  const memory = new CacheBudget(CACHE_BYTES)
  const configured = readPillarSettings(decodeDict(setup.opts))
  const standIns = new StandIns(setup.salt, configured.secret_keys, memory)
  const settings = {
    ...configured,
    publicOpts: standIns.disguise(configured.publicOpts, configuredSecrets(configured.privateOpts)),
  }
  const runaways = new Runaways(setup.barred, current)
  const pillars = new Pillars(memory, pinned, standIns, runaways)
  const opts = minionOpts(setup)
  const open = (trees: Trees): Promise<Revision> => openRevision(trees, environments.saltenv, settings)
  const hasUsualSyntax = !/_string|line_statement/.test(
    repr([opts.get('jinja_env') ?? null, opts.get('jinja_sls_env') ?? null]),
  )
  const reach = (from: Revision, to: Revision): Reach => new Reach(from, to, hasUsualSyntax)
  const [from, to] = [await open(setup.from), await open(setup.to)]
  const planner = new Planner({ from, to, opts, memory, pillars, standIns, runaways, reach: reach(from, to) })

  let overlays: Promise<Overlays> | undefined
  function openOverlays(): Promise<Overlays> {
    overlays ??= open(setup.deployed).then((deployed) => {
      const compared = (revision: Revision) => ({ revision, reach: reach(deployed, revision) })
      return new Overlays(deployed, [compared(from), compared(to)], pillars, standIns)
    })
    return overlays
  }

  const encoded = new WeakMap<Verdict, Uint8Array>()
  return {
    judge: (minions) =>
      inTurn(minions, async (minion) => {
        const { verdict, needsHost = false } = await planner.judge(minion)
        const details = remember(encoded, verdict, () => encodeValue(verdict.details))
        return { id: minion.id, kind: verdict.kind, key: verdict.key, details, needsHost }
      }),
    async work() {
      const { tops, sls, contents, compiles } = planner.highstates
      return {
        pillar_renders: pillars.parts.rendered,
        sls_renders: tops.cache.rendered + sls.cache.rendered,
        file_renders: contents.cache.rendered,
        compiles,
      }
    },
    fileOverlays: async () => (await openOverlays()).files(),
    pillarPatches: (minions) => inTurn(minions, async (minion) => (await openOverlays()).pillar(minion)),
  }
}

async function inTurn<T>(minions: readonly SentMinion[], work: (minion: Minion) => Promise<T>): Promise<T[]> {
  const results: T[] = []
  for (const { id, grains, external } of minions) results.push(await work({ id, grains: decodeDict(grains), external }))
  return results
}

/** Those of a minion that sets nothing itself. The master does not know what one does set. */
function minionOpts({ settings, pinned }: Setup): Dict {
  const shared = [...decodeDict(settings)].filter(([name]) => SHARED_WITH_MINIONS.includes(str(name)))
  return defaultsOf(DECLARED_OPTIONS.minion)
    .update(MINION_FACTS)
    .update(shared)
    .update(Dict.of({ ...pinned, test: false, fun: 'state.apply' }))
}
