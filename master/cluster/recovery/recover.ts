import { existsSync } from 'node:fs'
import { mkdtemp, rm } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import type { Redis } from 'ioredis'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'
import { fingerprint, KeyPair, sameBytes } from '../../../shared/system/crypto/keys.ts'
import { makePrivateDirectory } from '../../../shared/system/files/private-files.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { MasterPaths } from '../../core/config.ts'
import type { Identity } from '../../core/store.ts'
import { type Contents, ItemCounter, nextEpoch, Unstarted } from '../../store/contents.ts'
import { copyBackup, setAside } from '../../store/restore.ts'
import { withSqliteContents, writeSqliteStore } from '../../store/transfer.ts'
import { askNode, isReply, parseInfo, type RedisConnection } from '../redis/connection.ts'
import {
  type Address,
  type ClusterSettings,
  parseAddress,
  parseRedisUrl,
  showAddress,
  showStore,
} from '../redis/settings.ts'
import { readClusterPin, writeClusterPin } from '../store/admission.ts'
import { redisContents } from '../store/contents.ts'
import { readHeader, requireWhole } from '../store/header.ts'
import { checkNoMasters, checkReplaceable, retireAfter } from '../store/replacement.ts'
import { fillRedisStore, withConnection } from '../store/transfer.ts'

interface Transfer {
  /** A migration holds the store's lock. A recovery does not: the old masters may still be up, waiting for their store. */
  readonly paths: MasterPaths
  readonly settings: ClusterSettings
  readonly replace: boolean
  readonly log: Logger
}

export async function recoverFromBackup(recovery: Transfer, backup: string): Promise<Plain> {
  const dataDirectory = dirname(recovery.paths.store)
  await makePrivateDirectory(dataDirectory)
  // Opening a store changes it, and the backup may be the last copy.
  const folder = await mkdtemp(join(dataDirectory, 'recovering-'))
  try {
    const copy = join(folder, 'store.sqlite')
    await copyBackup(backup, copy)
    return await withSqliteContents(copy, (contents) =>
      withConnection(recovery.settings, async (target) => (await prepare(recovery, target, contents))(contents)),
    )
  } finally {
    await rm(folder, { recursive: true, force: true })
  }
}

/** `survivor` is `HOST:PORT`, reached like the new store, or a URL with a login of its own. */
export function recoverFromSurvivor(recovery: Transfer, survivor: string): Promise<Plain> {
  const { address, settings } = sourceOf(survivor, recovery.settings)
  const subject = `Redis at ${showAddress(address)}`
  return withConnection(recovery.settings, (target) =>
    askNode(settings, address, async (source) => {
      const info = parseInfo(await source.info())
      const targetInfo = parseInfo(await target.run((redis) => redis.info('server')))
      checkSurvivor(info, subject, info.get('run_id') === targetInfo.get('run_id'))
      const header = requireWhole(await readHeader(source, settings, subject), subject)
      const fill = await prepare(recovery, target, header)
      const copy = async (): Promise<Plain> => fill(await redisContents(source, header))
      return (await takesWrites(source)) ? retireAfter(source, settings, header, copy) : copy()
    }),
  ).catch((error: unknown) => {
    throw isReply(error) ? new BrineError('failed', `cannot recover from ${subject}: ${error.message}`) : error
  })
}

function sourceOf(survivor: string, target: ClusterSettings): { address: Address; settings: ClusterSettings } {
  const address = parseAddress(survivor)
  if (address !== undefined) return { address, settings: target }
  const { login, database, tls, ...url } = parseRedisUrl(survivor, "argument 'replica' must be HOST:PORT, or")
  return { address: url.address, settings: { ...target, login, database, tls: tls ? (target.tls ?? {}) : undefined } }
}

function checkSurvivor(info: ReadonlyMap<string, string>, subject: string, isTarget: boolean): void {
  if (isTarget) {
    throw new BrineError(
      'invalid',
      `${subject} is the store that the options name. Start a new, empty Redis and name that one: old Sentinels that come back would make the survivor a replica again, and erase what it had stored since`,
    )
  }
  if (info.get('master_link_status') !== 'up') return
  const primary = showAddress({ host: info.get('master_host') ?? '', port: Number(info.get('master_port')) })
  throw new BrineError(
    'denied',
    `${subject} still follows its primary, ${primary}, so the cluster may not be lost: see brine-run cluster.status with the old options. To move the store all the same, give replica=${primary}, which loses nothing and retires it`,
  )
}

/** A replica does not, nor does a primary that is short of the replicas which it insists on. */
async function takesWrites(redis: Redis): Promise<boolean> {
  const info = parseInfo(await redis.info('replication'))
  return info.get('role') === 'master' && info.get('min_slaves_good_slaves') !== '0'
}

/** Makes every check that could refuse the recovery, and gives the function that carries it out. */
async function prepare(
  { paths, settings, replace, log }: Transfer,
  target: RedisConnection,
  { secretKey }: Identity,
): Promise<(contents: Contents) => Promise<Plain>> {
  const { publicKey } = new KeyPair(secretKey)
  const pin = await readClusterPin(paths.clusterPin)
  if (pin !== undefined && !sameBytes(pin.publicKey, publicKey) && !replace) {
    throw new BrineError(
      'denied',
      `that is a copy of another cluster: its key is ${fingerprint(publicKey)}, and this master's is ${fingerprint(pin.publicKey)}. If it is the right one, add replace=True`,
    )
  }
  const before = await checkReplaceable(settings, target, { secretKey, replace, log })
  return async ({ items, ...source }) => {
    const [counter, unstarted] = [new ItemCounter(), new Unstarted()]
    const epoch = nextEpoch(source.epoch, before?.epoch ?? 0, pin?.epoch ?? 0)
    await fillRedisStore(settings, target, before, {
      ...source,
      epoch,
      items: unstarted.cancelledIn(counter.of(items)),
    })
    await writeClusterPin(paths.clusterPin, { publicKey, epoch })
    return {
      recovered_into: showStore(settings),
      epoch,
      copied: counter.counts,
      ...unstarted.listing(),
      ...consequences(counter),
    }
  }
}

function consequences({ newest }: ItemCounter): Record<string, Plain> {
  const since =
    newest === 0 ? 'since the copy was made' : `after ${new Date(newest).toISOString()}, the copy's last entry`
  return {
    may_be_lost: [
      `Whatever the cluster stored ${since}.`,
      'Jobs: those that no minion had started. Minions offer again the reports that they delivered in the last hour; older ones are lost.',
      'Cancellations: a job that was running in the copy is not stopped. See brine-run jobs.active.',
      'Reactions: those that were waiting are dropped, and a report that the copy lacks sets its reactions off again.',
      'Keys, API users and tokens: add again those that were added, and delete again those that were deleted, which are valid once more.',
      'The mine: each minion sends its entries again at its next mine_interval.',
    ],
    next: [
      'Give every master and worker these Redis options, and restart them. Minions need no new keys.',
      'A minion that has met the new store refuses the old one for good. Erase the old Redis nodes and Sentinels before they are used again.',
    ],
  }
}

/** Either way the epoch rises, so that minions which have met the new store refuse a master on the old one. */
export async function migrateToRedis({ paths, settings, replace, log }: Transfer): Promise<Plain> {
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

export async function migrateToSqlite({ paths, settings }: Transfer): Promise<Plain> {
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
