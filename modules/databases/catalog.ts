import { builtIn } from '../api/catalog.ts'
import type { ExecutionFunction } from '../api/function.ts'

export const databaseFunctions = builtIn<ExecutionFunction>({
  mysql: () => import('./mysql/mysql.ts'),
  postgres: () => import('./postgres/postgres.ts'),
})
