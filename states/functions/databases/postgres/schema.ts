import { createSchema, findObject, OWNER } from '../../../../modules/databases/postgres/objects.ts'
import { required } from '../../../../shared/data/params/params.ts'
import { text } from '../../../../shared/data/params/types.ts'
import { converged } from '../../../api/plan.ts'
import { definePostgresState, planAbsence } from './define.ts'

const SCHEMA = { dbname: required(text, 'The database that holds it.'), name: required(text, 'The schema.') }

export const present = definePostgresState({
  name: 'postgres_schema.present',
  summary: 'Create a PostgreSQL schema if it is missing. One that exists keeps its owner.',
  params: { ...SCHEMA, ...OWNER },
  async plan({ dbname, name, owner }, server) {
    if (await findObject(server.query, 'SCHEMA', name))
      return converged(`Schema ${name} already exists in database ${dbname}`)
    await server.needs('ROLE', owner)
    return server.change({
      name,
      reported: 'Present',
      predicted: `Schema ${name} is set to be created in database ${dbname}.`,
      done: `Schema ${name} has been created in database ${dbname}`,
      statements: createSchema(name, owner),
    })
  },
})

export const absent = definePostgresState({
  name: 'postgres_schema.absent',
  summary: 'Drop a PostgreSQL schema, which must be empty, if it exists.',
  params: SCHEMA,
  plan: ({ name }, server) => planAbsence(server, 'SCHEMA', 'Schema', name),
})
