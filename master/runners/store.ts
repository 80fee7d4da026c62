import { resolve } from 'node:path'
import { required } from '../../shared/params/params.ts'
import { text } from '../../shared/params/types.ts'
import { defineRunner } from './runner.ts'

export const backup = defineRunner({
  name: 'store.backup',
  summary: "Copy the store of a running master to a new file. The copy holds the master's secret key.",
  params: { path: required(text, 'The file to write, which must not exist.') },
  async run({ path }, { master }) {
    await master.ask('backup', { path: resolve(path) })
    return { backup: resolve(path) }
  },
})

export const restore = defineRunner({
  name: 'store.restore',
  summary:
    'Put a backup in the place of the store, while no master runs. Minions that then meet it refuse the old master.',
  params: { path: required(text, 'The backup.') },
  async run({ path }, { config: { paths } }) {
    const [{ lockStore }, { restoreSqliteStore }] = await Promise.all([
      import('../store/open-store.ts'),
      import('../store/sqlite/restore.ts'),
    ])
    const lock = await lockStore(paths)
    try {
      return { restored: paths.store, previous_files: await restoreSqliteStore(resolve(path), paths.store) }
    } finally {
      await lock.release()
    }
  },
})
