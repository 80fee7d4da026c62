import { CONNECTION, type Connection, mysql, UNSUPPORTED } from '../../../../modules/databases/mysql/backend.ts'
import type { Query } from '../../../../modules/databases/sql.ts'
import type { Args, Params } from '../../../../shared/data/params/params.ts'
import { type Plan, planWrite, type WriteReport, whenReachable } from '../../../api/plan.ts'
import { defineState, type PlannedState, type Probe } from '../../../api/state.ts'

type Definition<P extends Params> = Omit<PlannedState<P>, 'plan' | 'react' | 'prepare' | 'unsupported'> & {
  plan(args: Args<P & typeof CONNECTION>, query: Query, probe: Probe): Promise<Plan>
}

/** A state that also takes the arguments of a connection, and plans by asking that server. */
export function defineMysqlState<P extends Params>(definition: Definition<P>) {
  return defineState({
    ...definition,
    params: { ...definition.params, ...CONNECTION },
    unsupported: UNSUPPORTED,
    plan: (args, probe) => whenReachable(() => definition.plan(args, probe.read(mysql).at(args as Connection), probe)),
  })
}

export function execute(connection: Connection, statements: readonly string[], report: WriteReport): Plan {
  return planWrite(report, (host) => host.write(mysql).execute(connection, statements))
}
