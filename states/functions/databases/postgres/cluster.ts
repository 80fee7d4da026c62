import { postgres } from '../../../../modules/databases/postgres/backend.ts'
import { CLUSTER_OPTIONS } from '../../../../modules/databases/postgres/clusters.ts'
import { required } from '../../../../shared/data/params/params.ts'
import { text } from '../../../../shared/data/params/types.ts'
import { change, converged, refused, whenReachable } from '../../../api/plan.ts'
import { defineState } from '../../../api/state.ts'

const CLUSTER = {
  version: required(text, 'The major version of PostgreSQL.'),
  name: required(text, 'The name of the cluster.'),
}

export const present = defineState({
  name: 'postgres_cluster.present',
  summary: 'Create a PostgreSQL cluster on Debian or Ubuntu if it is missing, without starting it.',
  params: { ...CLUSTER, ...CLUSTER_OPTIONS },
  plan: (args, probe) =>
    whenReachable(async () => {
      const id = `${args.version}/${args.name}`
      const current = (await probe.read(postgres).listClusters()).get(id)
      if (current === undefined)
        return change({
          comment: `Cluster ${id} is set to be created`,
          changes: { [id]: 'Present' },
          async apply(host) {
            await host.write(postgres).createCluster(args.version, args.name, args)
            return { comment: `The cluster ${id} has been created` }
          },
        })
      const { port = current.port, datadir = current.datadir } = args
      if (port === current.port && datadir.replace(/\/+$/, '') === current.datadir)
        return converged(`Cluster ${id} is already present`)
      return refused(
        `Cluster ${id} has the port ${current.port} and the folder ${current.datadir}, which cannot be changed`,
      )
    }),
})

export const absent = defineState({
  name: 'postgres_cluster.absent',
  summary: 'Stop a PostgreSQL cluster on Debian or Ubuntu, and delete it with its data.',
  params: CLUSTER,
  plan: ({ version, name }, probe) =>
    whenReachable(async () => {
      const id = `${version}/${name}`
      if (!(await probe.read(postgres).listClusters()).has(id))
        return converged(`Cluster ${id} is not present, so it cannot be removed`)
      return change({
        comment: `Cluster ${id} is set to be removed`,
        changes: new Map([[name, 'Absent']]),
        async apply(host) {
          await host.write(postgres).dropCluster(version, name, true)
          return { comment: `Cluster ${id} has been removed` }
        },
      })
    }),
})
