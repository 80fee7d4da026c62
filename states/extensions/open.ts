import type { Provider } from '../../modules/api/catalog.ts'
import { builtInFunctions } from '../../modules/catalog.ts'
import { type ExtensionOptions, Extensions } from '../../modules/extensions/extensions.ts'
import type { StateFunction } from '../api/state.ts'
import { stateFunctions } from '../commands/catalog.ts'
import { pythonStates } from './python-states.ts'
import { scriptStates } from './script-states.ts'

export type TreeExtensions = Extensions & { readonly states: Provider<StateFunction> }

export function openExtensions(options: ExtensionOptions): TreeExtensions {
  const extensions = new Extensions(options, {
    builtIns: [...builtInFunctions, stateFunctions],
    importPublicApi: () => import('./public-api.ts'),
  })
  const states = extensions.provider<StateFunction>('states', { fromScript: scriptStates, fromPython: pythonStates })
  return Object.assign(extensions, { states })
}
