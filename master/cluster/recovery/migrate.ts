import { existsSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'
import { KeyPair } from '../../../shared/system/crypto/keys.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { MasterPaths } from '../../core/config.ts'
import { ItemCounter, nextEpoch, Unstarted } from '../../store/contents.ts'
import { setAside } from '../../store/restore.ts'
import { withSqliteContents, writeSqliteStore } from '../../store/transfer.ts'
import { type ClusterSettings, showStore } from '../redis/settings.ts'
import { writeClusterPin } from '../store/cluster-pin.ts'
import { redisContents } from '../store/contents.ts'
import { readHeader, requireWhole } from '../store/header.ts'
import { checkNoMasters, checkReplaceable, retireAfter } from '../store/replacement.ts'
import { fillRedisStore, withConnection } from '../store/transfer.ts'

export interface Migration {
  /** Of a master that is stopped, and whose store's lock is held. */
  readonly paths: MasterPaths
  readonly settings: ClusterSettings
  readonly replace: boolean
  readonly log: Logger
}

/** Either way the epoch rises, so that minions which have met the new store refuse a master on the old one. */
export async function migrateToRedis({ paths, settings, replace, log }: Migration): Promise<Plain> {
  if (!existsSync(paths.store))
    throw new BrineError('not_found', `there is no store at ${paths.store}. To leave a cluster, add to=sqlite`)
  const [counter, unstarted] = [new ItemCounter(), new Unstarted()]
  const pin = await withSqliteContents(paths.store, ({ items, ...source }) =>
    withConnection(settings, async (connection) => {
      const before = await checkReplaceable(settings, connection, { ...source, replace, log })
      const epoch = nextEpoch(source.epoch, before?.epoch ?? 0)
      await fillRedisStore(settings, connection, before, {
        ...source,
        epoch,
        items: unstarted.cancelledIn(counter.of(items)),
      })
      return { publicKey: new KeyPair(source.secretKey).publicKey, epoch }
    }),
  )
  await writeClusterPin(paths.clusterPin, pin)
  return {
    migrated_to: showStore(settings),
    copied: counter.counts,
    ...unstarted.listing(),
    previous_files: await setAside(paths.store),
    next: 'Start brine-master. Other masters join with the same Redis options and cluster_secret.',
  }
}

export async function migrateToSqlite({ paths, settings }: Migration): Promise<Plain> {
  if (existsSync(paths.store))
    throw new BrineError('denied', `this master has a store of its own already. Move ${paths.store} away first`)
  const [counter, unstarted] = [new ItemCounter(), new Unstarted()]
  await withConnection(settings, (connection) =>
    connection.run(async (redis) => {
      const header = requireWhole(await readHeader(redis, settings), showStore(settings))
      await checkNoMasters(redis, settings)
      await retireAfter(redis, settings, header, async () => {
        const { items, ...source } = await redisContents(redis, header)
        await writeSqliteStore(
          paths.store,
          { ...source, epoch: nextEpoch(source.epoch), items: unstarted.cancelledIn(counter.of(items)) },
          'store',
        )
      })
    }),
  )
  await rm(paths.clusterPin, { force: true })
  return {
    migrated_to: paths.store,
    copied: counter.counts,
    ...unstarted.listing(),
    next: "Remove the redis_ options and cluster_secret from this master's configuration, and start it. Redis keeps its data, but takes no master.",
  }
}
