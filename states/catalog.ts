import type { Provider } from '../modules/api/catalog.ts'
import type { StateFunction } from './api/state.ts'
import { accountStates } from './functions/accounts/catalog.ts'
import { commandStates } from './functions/commands/catalog.ts'
import { controlStates } from './functions/control/catalog.ts'
import { databaseStates } from './functions/databases/catalog.ts'
import { fileStates } from './functions/files/catalog.ts'
import { gitStates } from './functions/git/catalog.ts'
import { packageStates } from './functions/packages/catalog.ts'
import { serviceStates } from './functions/services/catalog.ts'
import { settingStates } from './functions/settings/catalog.ts'

export const builtInStates: readonly Provider<StateFunction>[] = [
  controlStates,
  commandStates,
  fileStates,
  packageStates,
  serviceStates,
  databaseStates,
  accountStates,
  gitStates,
  settingStates,
]
