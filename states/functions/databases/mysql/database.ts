import { DATABASE, dropDatabase, findDatabase, saveDatabase } from '../../../../modules/databases/mysql/databases.ts'
import { converged } from '../../../api/plan.ts'
import { defineMysqlState, execute } from './define.ts'

export const present = defineMysqlState({
  name: 'mysql_database.present',
  summary: 'Keep a MySQL or MariaDB database.',
  params: DATABASE,
  examples: ['shop: {mysql_database.present: [{character_set: utf8mb4}]}'],
  async plan(args, query) {
    const { name } = args
    const current = await findDatabase(query, name)
    if (current === undefined)
      return execute(args, saveDatabase('CREATE', args), {
        comment: `Database ${name} is not present and needs to be created`,
        changes: new Map([[name, 'Present']]),
        done: `The database ${name} has been created`,
      })
    const differing = (['collate', 'character_set'] as const).filter(
      (key) => args[key] && spelling(args[key]) !== spelling(current[key]),
    )
    if (differing.length === 0) return converged(`Database ${name} is already present`)
    return execute(args, saveDatabase('ALTER', args), {
      comment: `Database ${name} is going to be updated`,
      changes: new Map(differing.map((key) => [key, { before: current[key], now: args[key] }])),
      done: `Database ${name} has been updated`,
    })
  },
})

export const absent = defineMysqlState({
  name: 'mysql_database.absent',
  summary: 'Drop a MySQL or MariaDB database if it exists.',
  params: { name: DATABASE.name },
  async plan(args, query) {
    const { name } = args
    if (!(await findDatabase(query, name))) return converged(`Database ${name} is not present, so it cannot be removed`)
    return execute(args, dropDatabase(name), {
      comment: `Database ${name} is present and needs to be removed`,
      changes: new Map([[name, 'Absent']]),
      done: `Database ${name} has been removed`,
    })
  },
})

/** Newer servers accept `utf8` and report `utf8mb3`. */
function spelling(name: string): string {
  return name.toLowerCase().replace(/^utf8mb3/, 'utf8')
}
