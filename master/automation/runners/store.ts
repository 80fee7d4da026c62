import { resolve } from 'node:path'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { defaulted, required } from '../../../shared/data/params/params.ts'
import { flag, oneOf, text } from '../../../shared/data/params/types.ts'
import { clusterSettings, requireCluster } from '../../cluster/redis/settings.ts'
import type { MasterPaths } from '../../core/config.ts'
import { lockStore } from '../../store/lock.ts'
import { defineRunner } from '../runner.ts'

const MAY_BE_LOST = [
  'Reports from after the backup: minions offer again those that they delivered in the last hour; older ones are lost.',
  'Keys, API users and tokens: add again those that were added, and delete again those that were deleted, which are valid once more.',
]

export const backup = defineRunner({
  name: 'store.backup',
  summary:
    "Copy the store of a running master, or of a cluster, to a new file. The copy holds the master's secret key.",
  params: { path: required(text, 'The file to write, which must not exist.') },
  async run({ path }, { master, config }) {
    const cluster = clusterSettings(config.options)
    if (cluster === undefined) await master.ask('backup', { path: resolve(path) })
    else {
      const { backUpCluster } = await import('../../cluster/store/transfer.ts')
      await backUpCluster(cluster, resolve(path))
    }
    return { backup: resolve(path) }
  },
})

export const restore = defineRunner({
  name: 'store.restore',
  summary:
    'Put a backup in the place of the store, while no master runs. It cancels and lists what had not started. Minions that then meet it refuse the old master.',
  params: { path: required(text, 'The backup.') },
  async run({ path }, { config: { paths, options } }) {
    if (clusterSettings(options) !== undefined)
      throw new BrineError('invalid', `a cluster is restored with: brine-run cluster.recover backup=${path}`)
    const { restoreSqliteStore } = await import('../../store/restore.ts')
    const { replaced, unstarted } = await whileLocked(paths, () => restoreSqliteStore(resolve(path), paths.store))
    return { restored: paths.store, previous_files: replaced, ...unstarted.listing(), may_be_lost: MAY_BE_LOST }
  },
})

export const migrate = defineRunner({
  name: 'store.migrate',
  summary:
    "Move the whole store between this master's SQLite file and the Redis that its options name, while no master runs. It cancels and lists what had not started.",
  params: {
    to: defaulted(oneOf('redis', 'sqlite'), 'redis', 'Where it goes.'),
    replace: defaulted(flag, false, 'Destroy the cluster that Redis holds, if any.'),
  },
  async run({ to, replace }, { config: { paths, options }, log }) {
    const settings = requireCluster(options, 'store.migrate')
    const { migrateToRedis, migrateToSqlite } = await import('../../cluster/recovery/recover.ts')
    return whileLocked(paths, () =>
      (to === 'redis' ? migrateToRedis : migrateToSqlite)({ paths, settings, replace, log }),
    )
  },
})

async function whileLocked<T>(paths: MasterPaths, work: () => Promise<T>): Promise<T> {
  const lock = await lockStore(paths)
  return work().finally(lock.release)
}
