import { type Connection, postgres } from '../../../../modules/databases/postgres/backend.ts'
import { CONNECTION, connectionOf, DB_CONNECTION } from '../../../../modules/databases/postgres/connection.ts'
import { dropObject, findObject, type ObjectKind } from '../../../../modules/databases/postgres/objects.ts'
import type { Query } from '../../../../modules/databases/sql.ts'
import { BrineError } from '../../../../shared/base/errors/brine-error.ts'
import { type Args, type Params, required } from '../../../../shared/data/params/params.ts'
import { text } from '../../../../shared/data/params/types.ts'
import type { Plain } from '../../../../shared/data/values/convert.ts'
import { change, converged, type Plan, whenReachable } from '../../../api/plan.ts'
import { defineState, type Host, type PlannedState } from '../../../api/state.ts'

const SERVER = { ...DB_CONNECTION, maintenance_db: CONNECTION.maintenance_db }

interface Work {
  readonly name: string
  /** What `changes` holds under the name. */
  readonly reported: Plain
  readonly predicted: string
  readonly done: string
  readonly statements: readonly string[]
  afterwards?(host: Host, connection: Connection): Promise<void>
}

interface Server {
  readonly query: Query
  /** Blocks the state unless each of these that is given exists. */
  needs(kind: ObjectKind, ...names: readonly (string | undefined)[]): Promise<void>
  change(work: Work): Plan
}

type Definition<P extends Params> = Omit<PlannedState<P>, 'plan' | 'react' | 'prepare'> & {
  plan(args: Args<P & typeof SERVER>, server: Server): Promise<Plan>
}

/** A state that also takes the arguments of a connection, and plans by asking that server. */
export function definePostgresState<P extends Params>(definition: Definition<P>) {
  return defineState({
    ...definition,
    params: { ...definition.params, ...SERVER },
    plan(args, probe) {
      const connection = connectionOf(args as Args<typeof SERVER>)
      return whenReachable(() => definition.plan(args, serverAt(connection, probe.read(postgres).at(connection))))
    },
  })
}

function serverAt(connection: Connection, query: Query): Server {
  return {
    query,
    async needs(kind, ...names) {
      for (const name of names)
        if (name && (await findObject(query, kind, name)) === undefined)
          throw new BrineError('not_found', `The ${kind.toLowerCase()} ${name} does not exist`)
    },
    change: (work) =>
      change({
        comment: work.predicted,
        changes: new Map([[work.name, work.reported]]),
        async apply(host) {
          await host.write(postgres).execute(connection, work.statements)
          await work.afterwards?.(host, connection)
          return { comment: work.done }
        },
      }),
  }
}

export async function planAbsence(server: Server, kind: ObjectKind, noun: string, name: string, cascade = false) {
  if ((await findObject(server.query, kind, name)) === undefined)
    return converged(`${noun} ${name} is not present, so it cannot be removed`)
  return server.change({
    name,
    reported: 'Absent',
    predicted: `${noun} ${name} is set to be removed`,
    done: `${noun} ${name} has been removed`,
    statements: dropObject(kind, name, cascade),
  })
}

export function defineAbsence(kind: ObjectKind, noun: string) {
  const lower = noun.toLowerCase()
  return definePostgresState({
    name: `postgres_${lower}.absent`,
    summary: `Drop a PostgreSQL ${lower} if it exists.`,
    params: { name: required(text, `The ${lower}.`) },
    plan: ({ name }, server) => planAbsence(server, kind, noun, name),
  })
}
