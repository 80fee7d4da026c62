import { resolve } from 'node:path'
import {
  alterObject,
  createTablespace,
  findObject,
  setTablespaceOptions,
  TABLESPACE_OPTIONS,
} from '../../../../modules/databases/postgres/objects.ts'
import { field } from '../../../../modules/databases/sql.ts'
import { required } from '../../../../shared/data/params/params.ts'
import { text } from '../../../../shared/data/params/types.ts'
import { converged, refused } from '../../../api/plan.ts'
import { defineAbsence, definePostgresState } from './define.ts'

export const present = definePostgresState({
  name: 'postgres_tablespace.present',
  summary: 'Keep a PostgreSQL tablespace.',
  params: {
    name: required(text, 'The tablespace.'),
    directory: required(text, 'An empty folder that the server owns. It cannot be changed later.'),
    ...TABLESPACE_OPTIONS,
  },
  async plan(args, server) {
    const { name, directory } = args
    const current = await findObject(server.query, 'TABLESPACE', name)
    const owner = args.owner === current?.get('Owner') ? undefined : args.owner
    await server.needs('ROLE', owner)
    if (current === undefined)
      return server.change({
        name,
        reported: 'Present',
        predicted: `Tablespace ${name} is set to be created`,
        done: `The tablespace ${name} has been created`,
        statements: createTablespace(name, directory, args),
      })

    const location = field(current, 'Location')
    if (location !== resolve(directory)) return refused(`Tablespace ${name} is at ${location}, and cannot be moved`)
    const settings = field(current, 'Opts').slice(1, -1).split(',')
    const options = new Map([...(args.options ?? [])].filter(([key, value]) => !settings.includes(`${key}=${value}`)))
    if (!owner && options.size === 0) return converged(`Tablespace ${name} is already present`)
    return server.change({
      name,
      reported: { owner, options: options.size > 0 ? options : undefined },
      predicted: `Tablespace ${name} is set to be altered`,
      done: `Tablespace ${name} has been altered`,
      statements: [...alterObject('TABLESPACE', name, { owner }), ...setTablespaceOptions(name, options)],
    })
  },
})

export const absent = defineAbsence('TABLESPACE', 'Tablespace')
