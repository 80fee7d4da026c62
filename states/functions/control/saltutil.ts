import { EXTENSION_KINDS, type ExtensionKind } from '../../../modules/api/agent.ts'
import { commaSeparated } from '../../../modules/api/argument-types.ts'
import { defineBackend } from '../../../modules/api/backend.ts'
import { type Args, defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { flag, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { converged, type Plan, planWrite, refused } from '../../api/plan.ts'
import { defineState, type Probe } from '../../api/state.ts'

const PARAMS = {
  name: required(text, 'Only a label.'),
  saltenv: optional(commaSeparated, 'The environments to sync from. All of them unless given.'),
  refresh: defaulted(flag, true, 'Collect the grains again if custom grains were synced.'),
}
const unsupported = ['extmod_whitelist', 'extmod_blacklist']
const UP_TO_DATE = 'No updates to sync'

const syncedCode = defineBackend(({ agent }) => ({
  read: (kinds: readonly ExtensionKind[], saltenvs?: readonly string[]) => agent.pendingSync?.(kinds, saltenvs),
  write: undefined,
}))

async function planSync(
  what: string,
  kinds: readonly ExtensionKind[],
  { saltenv, refresh }: Args<typeof PARAMS>,
  probe: Probe,
): Promise<Plan> {
  const pending = await probe.read(syncedCode)(kinds, saltenv)
  if (pending === undefined || pending.size === 0) return converged(UP_TO_DATE)
  const fun = `saltutil.sync_${what}`
  return planWrite(
    {
      comment: `${fun} would have been run`,
      done: what === 'all' ? 'Sync performed' : `Updated ${what}.`,
      changes: pending,
    },
    async ({ context }) => context.call(fun, [], Dict.of({ saltenv, refresh })),
  )
}

/** Succeeds as long as the tree has no such code, so that nothing is taken to be running that is not. */
async function planUnused(folder: string, { saltenv }: Args<typeof PARAMS>, { files }: Probe): Promise<Plan> {
  for (const environment of saltenv ?? (await files.environments())) {
    const found = (await files.list(environment)).files.find((path) => path.startsWith(`_${folder}/`))
    if (found !== undefined) return refused(`Brine does not load _${folder}, and the tree has salt://${found}`)
  }
  return converged(UP_TO_DATE)
}

function syncing(what: string, folder = what) {
  const kind = EXTENSION_KINDS.find((each) => each === folder)
  return defineState({
    name: `saltutil.sync_${what}`,
    summary: kind
      ? `Keep the minion's copy of the tree's \`_${folder}\` folder current.`
      : `Fails if the tree has a \`_${folder}\` folder, which Brine does not load.`,
    params: PARAMS,
    unsupported,
    plan: (args, probe) => (kind ? planSync(kind, [kind], args, probe) : planUnused(folder, args, probe)),
  })
}

export const syncAll = defineState({
  name: 'saltutil.sync_all',
  summary: "Keep the minion's copy of the tree's custom modules, states and grains current.",
  examples: ['sync: {saltutil.sync_all: [{order: first}]}'],
  params: PARAMS,
  unsupported,
  plan: (args, probe) => planSync('all', EXTENSION_KINDS, args, probe),
})

export const syncPillar = defineState({
  name: 'saltutil.sync_pillar',
  summary: 'Has nothing to do: modules in `_pillar` are read from the tree with no sync.',
  params: PARAMS,
  unsupported,
  plan: () => converged(UP_TO_DATE),
})

export const syncBeacons = syncing('beacons')
export const syncClouds = syncing('clouds')
export const syncEngines = syncing('engines')
export const syncExecutors = syncing('executors')
export const syncGrains = syncing('grains')
export const syncLogHandlers = syncing('log_handlers')
export const syncMatchers = syncing('matchers')
export const syncModules = syncing('modules')
export const syncOutput = syncing('output')
export const syncOutputters = syncing('outputters', 'output')
export const syncProxymodules = syncing('proxymodules', 'proxy')
export const syncRenderers = syncing('renderers')
export const syncReturners = syncing('returners')
export const syncSdb = syncing('sdb')
export const syncSerializers = syncing('serializers')
export const syncStates = syncing('states')
export const syncThorium = syncing('thorium')
export const syncUtils = syncing('utils')
