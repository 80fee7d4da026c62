import type { SyncedKind } from '../../../modules/extensions/sync/synced-modules.ts'
import { optional } from '../../../shared/data/params/params.ts'
import { oneOrMore, text } from '../../../shared/data/params/types.ts'
import { defineRunner, type Runner, type RunnerContext } from '../runner.ts'

const NO_NEED = 'Every run on the master does this by itself.'

async function mirror(context: RunnerContext): Promise<Map<SyncedKind, string[]>> {
  const { withRuntime } = await import('../orchestration/runtime.ts')
  return withRuntime(context, context.runners, (runtime) => runtime.customModules())
}

export const syncAll = defineRunner({
  name: 'saltutil.sync_all',
  summary: `Copy the tree's custom code to the master's cache, and list all of it. ${NO_NEED}`,
  params: { saltenv: optional(oneOrMore(text), 'Has no effect.') },
  unsupported: ['extmod_whitelist', 'extmod_blacklist'],
  run: (_args, context) => mirror(context),
})

function syncOne(kind: SyncedKind): Runner {
  return {
    ...syncAll,
    name: `saltutil.sync_${kind}`,
    summary: `Copy the tree's \`_${kind}\` to the master's cache, and list them. ${NO_NEED}`,
    run: async (_args, context) => (await mirror(context)).get(kind) ?? [],
  }
}

export const syncModules = syncOne('modules')
export const syncRunners = syncOne('runners')
export const syncStates = syncOne('states')
export const syncRenderers = syncOne('renderers')
export const syncUtils = syncOne('utils')

/** For the kinds that are taken from the tree by whatever uses them, or that only minions use. */
function syncNothing(kind: string): Runner {
  return {
    ...syncAll,
    name: `saltutil.sync_${kind}`,
    summary: `Has nothing to do, and succeeds: whatever uses the tree's \`_${kind}\` takes it as it is.`,
    run: async () => [],
  }
}

export const syncEngines = syncNothing('engines')
export const syncGrains = syncNothing('grains')
export const syncPillar = syncNothing('pillar')
export const syncReturners = syncNothing('returners')
export const syncSdb = syncNothing('sdb')
export const syncSerializers = syncNothing('serializers')
export const syncTops = syncNothing('tops')
