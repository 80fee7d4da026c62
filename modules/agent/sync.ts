import { BrineError, describeError } from '../../shared/base/errors/brine-error.ts'
import type { Args } from '../../shared/data/params/params.ts'
import { defaulted, optional } from '../../shared/data/params/params.ts'
import { flag, oneOrMore, text } from '../../shared/data/params/types.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import { EXTENSION_KINDS, type ExtensionKind } from '../api/agent.ts'
import type { Context } from '../api/context.ts'
import { defineFunction, type ExecutionFunction } from '../api/function.ts'

const SYNC_PARAMS = {
  saltenv: optional(
    oneOrMore(text),
    'The environments to sync from, as a list or with commas. All of them unless given; with gitfs, those that the top file assigns.',
  ),
  refresh: defaulted(flag, true, 'Collect the grains again if custom grains were synced. A sync never touches pillar.'),
}
const UNSUPPORTED = ['extmod_whitelist', 'extmod_blacklist']

async function sync(
  kinds: readonly ExtensionKind[],
  { saltenv, refresh }: Args<typeof SYNC_PARAMS>,
  context: Context,
): Promise<Map<ExtensionKind, string[]>> {
  const { agent } = context
  const changed = await agent.syncExtensions(
    kinds,
    saltenv?.flatMap((names) => names.split(',')) ?? (await environmentsInUse(context)),
  )
  const collects = refresh && kinds.includes('grains')
  const faults: string[] = []
  if (collects) await agent.refreshGrains().catch((error: unknown) => faults.push(describeError(error)))
  faults.push(...((await agent.loadFaults?.(kinds.filter((kind) => kind !== 'grains' || !collects))) ?? []))
  if (faults.length > 0)
    throw new BrineError('failed', ['the files were synced, but not all of them work.', ...faults].join('\n'))
  return changed
}

/** Undefined for all of them. The code of a branch that is only under review must not reach a minion. */
async function environmentsInUse(context: Context): Promise<string[] | undefined> {
  if (!(await context.files.hasBranches?.())) return undefined
  // A top file or pillar may need the very modules that are to be synced.
  const showTop = async () => context.derive().call('state.show_top', [])
  const assigned = await showTop().catch(() => null)
  return assigned instanceof Dict && assigned.size > 0 ? [...assigned.keys()].map(str) : [context.saltenv]
}

function syncOne(kind: ExtensionKind): ExecutionFunction<typeof SYNC_PARAMS> {
  return defineFunction({
    name: `saltutil.sync_${kind}`,
    summary: `Copy what changed in the tree's \`_${kind}\` folder to the minion, and list it.`,
    params: SYNC_PARAMS,
    unsupported: UNSUPPORTED,
    effect: 'writes',
    run: async (args, context) => (await sync([kind], args, context)).get(kind) ?? [],
  })
}

export const syncModules = syncOne('modules')
export const syncStates = syncOne('states')
export const syncGrains = syncOne('grains')
export const syncUtils = syncOne('utils')
export const syncBeacons = syncOne('beacons')
export const syncEngines = syncOne('engines')
export const syncRenderers = syncOne('renderers')
export const syncReturners = syncOne('returners')
export const syncSdb = syncOne('sdb')
export const syncSerializers = syncOne('serializers')

export const syncPillar = defineFunction({
  name: 'saltutil.sync_pillar',
  summary: "Has nothing to do, and succeeds: each render of pillar takes the tree's `_pillar` as it is.",
  params: SYNC_PARAMS,
  unsupported: UNSUPPORTED,
  effect: 'reads',
  run: () => [],
})

export const syncAll = defineFunction({
  name: 'saltutil.sync_all',
  summary: "Copy what changed in the tree's custom modules, states and grains to the minion, and list it.",
  params: SYNC_PARAMS,
  unsupported: UNSUPPORTED,
  examples: ["brine '*' saltutil.sync_all"],
  effect: 'writes',
  run: (args, context) => sync(EXTENSION_KINDS, args, context),
})

export const refreshPillar = defineFunction({
  name: 'saltutil.refresh_pillar',
  summary: 'Run the external sources that `pillar_cache` keeps again. Edits to pillar files need no refresh.',
  params: {
    wait: defaulted(flag, true, 'Has no effect: the function always waits.'),
    timeout: optional(text, 'Has no effect: the master has a deadline of its own for each render.'),
    clean_cache: defaulted(flag, true, 'False only checks that the pillar renders.'),
  },
  examples: ["brine '*' saltutil.refresh_pillar"],
  effect: 'writes',
  async run({ clean_cache }, { agent }) {
    await agent.fetchPillar({ refresh: clean_cache })
    return true
  },
})

export const refreshBeacons = defineFunction({
  name: 'saltutil.refresh_beacons',
  summary: 'Fetch the pillar, which has the daemon start and stop the beacons that it configures.',
  params: {},
  effect: 'writes',
  async run(_args, { agent }) {
    await agent.fetchPillar({})
    return true
  },
})

export const refreshGrains = defineFunction({
  name: 'saltutil.refresh_grains',
  summary: 'Collect the grains again, and tell the master.',
  params: {
    refresh_pillar: defaulted(flag, true, 'Has no effect: pillar follows the grains by itself.'),
    clean_pillar_cache: defaulted(flag, false, 'Also do what `saltutil.refresh_pillar` does.'),
  },
  examples: ["brine '*' saltutil.refresh_grains"],
  effect: 'writes',
  async run({ clean_pillar_cache }, { agent }) {
    await agent.refreshGrains()
    if (clean_pillar_cache) await agent.fetchPillar({ refresh: true })
    return true
  },
})

export const refreshModules = defineFunction({
  name: 'saltutil.refresh_modules',
  summary: 'Load the synced modules again. Each job does so anyway, so this matters only within a state run.',
  params: {},
  effect: 'writes',
  run(_args, { environment }) {
    environment.functions.reload()
    environment.states.reload()
    return true
  },
})
