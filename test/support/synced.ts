import { EXTENSION_KINDS } from '../../modules/api/agent.ts'
import { type LocalSetup, localMinion } from './local.ts'

/** A masterless minion that has synced the code of its tree. */
export async function syncedMinion(setup: LocalSetup) {
  const minion = localMinion(setup)
  await (await minion.context()).agent.syncExtensions(EXTENSION_KINDS)
  return minion
}
