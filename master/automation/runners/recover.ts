import { resolve } from 'node:path'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { defaulted, optional } from '../../../shared/data/params/params.ts'
import { flag, text } from '../../../shared/data/params/types.ts'
import { requireCluster } from '../../cluster/redis/settings.ts'
import { defineRunner } from '../runner.ts'

export const recover = defineRunner({
  name: 'cluster.recover',
  summary:
    'Build a new store, in the empty Redis that the options name, from a backup or a surviving replica. It cancels and lists what had not started. Minions that then meet it refuse the old cluster.',
  params: {
    backup: optional(text, 'A file from `store.backup`.'),
    replica: optional(text, 'A surviving Redis node, as `HOST:PORT`, or as a URL if its login is another.'),
    replace: defaulted(flag, false, 'Destroy the cluster that the new Redis holds, if any.'),
  },
  async run({ backup, replica, replace }, { config, log }) {
    const recovery = { paths: config.paths, settings: requireCluster(config.options, 'cluster.recover'), replace, log }
    const { recoverFromBackup, recoverFromSurvivor } = await import('../../cluster/recovery/recover.ts')
    if (backup !== undefined && replica === undefined) return recoverFromBackup(recovery, resolve(backup))
    if (replica !== undefined && backup === undefined) return recoverFromSurvivor(recovery, replica)
    throw new BrineError(
      'invalid',
      'cluster.recover takes one source: replica=HOST:PORT if a Redis node has survived, and else backup=FILE',
    )
  },
})
