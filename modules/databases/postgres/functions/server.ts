import { defaulted, required } from '../../../../shared/data/params/params.ts'
import { flag, text } from '../../../../shared/data/params/types.ts'
import { defineFunction } from '../../../api/function.ts'
import { field } from '../../sql.ts'
import { postgres } from '../backend.ts'
import { CLUSTER_OPTIONS } from '../clusters.ts'
import { CONNECTION } from '../connection.ts'
import { reading } from './define.ts'

export const version = reading('version', "Give the server's version.", CONNECTION, async (_args, query) => {
  const [row] = await query("SELECT split_part(current_setting('server_version'), ' ', 1) AS version")
  return field(row, 'version')
})

export const psqlQuery = defineFunction({
  name: 'postgres.psql_query',
  summary: 'Run a query that returns rows, and give each as a dict of text.',
  effect: 'writes',
  params: {
    query: required(text, 'A SELECT, or a statement with RETURNING.'),
    ...CONNECTION,
    write: defaulted(flag, false, 'Allow the query to change data.'),
  },
  examples: ["postgres.psql_query 'SELECT datname FROM pg_database'"],
  async run(args, context) {
    const { read, write } = context.use(postgres)
    const sql = args.query.trim().replace(/;$/, '')
    const rows = await (args.write ? write.select(args, sql) : read.at(args)(sql))
    return rows.map((row) => new Map(Array.from(row, ([column, value]) => [column, value ?? ''])))
  },
})

const CLUSTER = {
  version: required(text, 'The major version of PostgreSQL.'),
  name: defaulted(text, 'main', 'The name of the cluster.'),
}

export const clusterList = defineFunction({
  name: 'postgres.cluster_list',
  summary: 'List the clusters as `version/name`.',
  effect: 'reads',
  params: { verbose: defaulted(flag, false, 'Give a dict with the details of each.') },
  async run({ verbose }, context) {
    const clusters = await context.use(postgres).read.listClusters()
    return verbose ? clusters : [...clusters.keys()]
  },
})

export const clusterExists = defineFunction({
  name: 'postgres.cluster_exists',
  summary: 'Tell whether a cluster exists.',
  effect: 'reads',
  params: CLUSTER,
  run: async (args, context) => (await context.use(postgres).read.listClusters()).has(`${args.version}/${args.name}`),
})

export const clusterCreate = defineFunction({
  name: 'postgres.cluster_create',
  summary: 'Create a cluster, without starting it.',
  effect: 'writes',
  params: { ...CLUSTER, ...CLUSTER_OPTIONS },
  async run(args, context) {
    await context.use(postgres).write.createCluster(args.version, args.name, args)
    return true
  },
})

export const clusterRemove = defineFunction({
  name: 'postgres.cluster_remove',
  summary: 'Delete a cluster and its data.',
  effect: 'writes',
  params: { ...CLUSTER, stop: defaulted(flag, false, 'Stop it first if it runs.') },
  async run(args, context) {
    await context.use(postgres).write.dropCluster(args.version, args.name, args.stop)
    return true
  },
})
