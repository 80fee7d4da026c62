import { builtIn } from '../api/catalog.ts'
import type { ExecutionFunction } from '../api/function.ts'

export const fileFunctions = builtIn<ExecutionFunction>({
  archive: () => import('./functions/archive.ts'),
  file: () => import('./functions/file.ts'),
  ini: () => import('./functions/ini.ts'),
})
