import { accountFunctions } from './accounts/catalog.ts'
import { agentFunctions } from './agent/catalog.ts'
import type { Provider } from './api/catalog.ts'
import type { ExecutionFunction } from './api/function.ts'
import { commandFunctions } from './commands/catalog.ts'
import { coreFunctions } from './core/catalog.ts'
import { databaseFunctions } from './databases/catalog.ts'
import { fileFunctions } from './files/catalog.ts'
import { gitFunctions } from './git/catalog.ts'
import { packageFunctions } from './packages/catalog.ts'
import { serviceFunctions } from './services/catalog.ts'
import { settingFunctions } from './settings/catalog.ts'
import { systemFunctions } from './system/catalog.ts'

/** Every built-in execution module but `state`, which is with the state system. */
export const builtInFunctions: readonly Provider<ExecutionFunction>[] = [
  coreFunctions,
  agentFunctions,
  commandFunctions,
  systemFunctions,
  fileFunctions,
  packageFunctions,
  serviceFunctions,
  databaseFunctions,
  accountFunctions,
  gitFunctions,
  settingFunctions,
]
