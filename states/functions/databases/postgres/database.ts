import { postgres } from '../../../../modules/databases/postgres/backend.ts'
import {
  alterObject,
  createDatabase,
  DATABASE_OPTIONS,
  findObject,
  handOverContents,
  OWNER_RECURSE,
} from '../../../../modules/databases/postgres/objects.ts'
import { field } from '../../../../modules/databases/sql.ts'
import { required } from '../../../../shared/data/params/params.ts'
import { text } from '../../../../shared/data/params/types.ts'
import { converged, refused } from '../../../api/plan.ts'
import { defineAbsence, definePostgresState } from './define.ts'

export const present = definePostgresState({
  name: 'postgres_database.present',
  summary: 'Keep a PostgreSQL database.',
  params: { name: required(text, 'The database.'), ...DATABASE_OPTIONS, ...OWNER_RECURSE },
  examples: ['shop: {postgres_database.present: [{owner: app}]}'],

  async plan(args, server) {
    const { name } = args
    const current = await findObject(server.query, 'DATABASE', name)
    const owner = args.owner === current?.get('Owner') ? undefined : args.owner
    const tablespace = args.tablespace === current?.get('Tablespace') ? undefined : args.tablespace
    await server.needs('ROLE', owner)
    await server.needs('TABLESPACE', tablespace)
    if (current === undefined)
      return server.change({
        name,
        reported: 'Present',
        predicted: `Database ${name} is set to be created`,
        done: `The database ${name} has been created`,
        statements: createDatabase(name, args),
      })

    const fixed = Object.entries({ Encoding: args.encoding, Collate: args.lc_collate, Ctype: args.lc_ctype })
    const wrong = fixed.filter(([label, wanted]) => wanted && spelling(wanted) !== spelling(field(current, label)))
    if (wrong.length > 0) {
      const found = wrong.map(([label]) => `${label} is ${field(current, label)}`).join(', ')
      return refused(`Database ${name} has parameters that cannot be changed: ${found}`)
    }
    if (!owner && !tablespace) return converged(`Database ${name} is already present`)
    return server.change({
      name,
      reported: 'Parameters changed',
      predicted: `Database ${name} exists, but parameters need to be changed`,
      done: `Parameters for database ${name} have been changed`,
      statements: alterObject('DATABASE', name, { owner, tablespace }),
      async afterwards(host, connection) {
        if (!owner || !args.owner_recurse) return
        const { read, write } = host.context.use(postgres)
        const inside = { ...connection, maintenance_db: name }
        await write.execute(inside, await handOverContents(read.at(inside), owner))
      },
    })
  },
})

export const absent = defineAbsence('DATABASE', 'Database')

/** `UTF-8`, `UTF8` and `utf8` are one encoding, also at the end of a locale's name. */
function spelling(name: string): string {
  return name.toLowerCase().replace(/[-_]/g, '')
}
