import {
  EXTENSION_OPTIONS,
  EXTENSION_REMOVAL,
  extensionStatements,
  findObject,
} from '../../../../modules/databases/postgres/objects.ts'
import { literal } from '../../../../modules/databases/postgres/quote.ts'
import { required } from '../../../../shared/data/params/params.ts'
import { text } from '../../../../shared/data/params/types.ts'
import { blocked, converged } from '../../../api/plan.ts'
import { definePostgresState, planAbsence } from './define.ts'

const EXTENSION = { name: required(text, 'The extension. It is managed in the database `maintenance_db`.') }

export const present = definePostgresState({
  name: 'postgres_extension.present',
  summary: 'Keep a PostgreSQL extension installed.',
  params: { ...EXTENSION, ...EXTENSION_OPTIONS },
  unsupported: ['from_version'],
  async plan(args, server) {
    const { name } = args
    const current = await findObject(server.query, 'EXTENSION', name)
    const statements = extensionStatements(name, current, args)
    if (statements.length === 0) return converged(`Extension ${name} is already present`)
    const offered = await server.query(`SELECT name FROM pg_available_extensions WHERE name = ${literal(name)}`)
    if (offered.length === 0) return blocked(`The server has no extension ${name}`)
    await server.needs('SCHEMA', args.schema)
    const reported = current === undefined ? 'Installed' : 'Upgraded'
    return server.change({
      name,
      reported,
      predicted: `Extension ${name} is set to be ${reported.toLowerCase()}`,
      done: `The extension ${name} has been ${reported.toLowerCase()}`,
      statements,
    })
  },
})

export const absent = definePostgresState({
  name: 'postgres_extension.absent',
  summary: 'Remove a PostgreSQL extension if it is installed.',
  params: { ...EXTENSION, ...EXTENSION_REMOVAL },
  plan: ({ name, cascade }, server) => planAbsence(server, 'EXTENSION', 'Extension', name, cascade),
})
