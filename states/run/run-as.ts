import { Catalog } from '../../modules/api/catalog.ts'
import type { ExecutionFunction } from '../../modules/api/function.ts'
import { declares } from './arguments.ts'

/** The same functions, except that those of `cmd` run their commands as `user` unless they are told otherwise. */
export function runningAs(user: string, functions: Catalog<ExecutionFunction>): Catalog<ExecutionFunction> {
  const switched = (definition: ExecutionFunction): ExecutionFunction =>
    definition.name.startsWith('cmd.') && declares(definition, 'runas')
      ? { ...definition, run: (args, context) => definition.run({ ...args, runas: args.runas ?? user }, context) }
      : definition
  return new Catalog([
    {
      moduleNames: () => functions.moduleNames(),
      load: async (module) => (await functions.inModule(module)).map(switched),
    },
  ])
}
