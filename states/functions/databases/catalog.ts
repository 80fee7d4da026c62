import { builtIn } from '../../../modules/api/catalog.ts'
import type { StateFunction } from '../../api/state.ts'

export const databaseStates = builtIn<StateFunction>({
  mysql_database: () => import('./mysql/database.ts'),
  mysql_grants: () => import('./mysql/grants.ts'),
  mysql_query: () => import('./mysql/query.ts'),
  mysql_user: () => import('./mysql/user.ts'),
  postgres_cluster: () => import('./postgres/cluster.ts'),
  postgres_database: () => import('./postgres/database.ts'),
  postgres_extension: () => import('./postgres/extension.ts'),
  postgres_group: () => import('./postgres/group.ts'),
  postgres_privileges: () => import('./postgres/privileges.ts'),
  postgres_schema: () => import('./postgres/schema.ts'),
  postgres_tablespace: () => import('./postgres/tablespace.ts'),
  postgres_user: () => import('./postgres/user.ts'),
})
