import { type Args, optional } from '../../../shared/data/params/params.ts'
import { text } from '../../../shared/data/params/types.ts'
import type { Connection } from './backend.ts'

/** As most execution functions name them. Each falls back on a `postgres.*` option. */
export const CONNECTION = {
  user: optional(text, 'The role to connect as.'),
  host: optional(text, "The server's host name, or the folder of its socket."),
  port: optional(text, "The server's port."),
  maintenance_db: optional(text, 'The database to connect to. `postgres` by default.'),
  password: optional(text, 'The password to connect with.'),
  runas: optional(text, 'The system account that runs psql. `postgres` by default, for a local server.'),
}

/** As states, and the functions for schemas, name them. */
export const DB_CONNECTION = {
  user: CONNECTION.runas,
  db_user: CONNECTION.user,
  db_password: CONNECTION.password,
  db_host: CONNECTION.host,
  db_port: CONNECTION.port,
}

export function connectionOf(
  args: Partial<Args<typeof DB_CONNECTION>> & { maintenance_db?: string; dbname?: string },
): Connection {
  const { user, db_user, db_password, db_host, db_port } = args
  const maintenance_db = args.dbname ?? args.maintenance_db
  return { runas: user, user: db_user, password: db_password, host: db_host, port: db_port, maintenance_db }
}
