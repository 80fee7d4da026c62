import { basename, dirname, join } from 'node:path'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { optional, required } from '../../../shared/data/params/params.ts'
import { integer } from '../../../shared/data/params/types.ts'
import { MODE_BITS } from '../host/permissions.ts'
import { backupPrefix } from '../host/writer.ts'
import { definePathFunction, type HostAccess, PATH, requireStats } from './host-access.ts'

const BACKUP_PARAMS = { path: PATH, backup_id: required(integer, 'Its number in file.list_backups.') }

/** Newest first. */
function backupsOf(path: string, { read, context }: HostAccess): { location: string; time: string }[] {
  const prefix = backupPrefix(path, context.agent.dataDirectory)
  const [folder, start] = [dirname(prefix), basename(prefix)]
  return (read.list(folder) ?? [])
    .filter((name) => name.startsWith(start) && /^[\d-]+T[\d:.]+Z$/.test(name.slice(start.length)))
    .map((name) => ({ location: join(folder, name), time: name.slice(start.length) }))
    .reverse()
}

function requireBackup(path: string, id: number, host: HostAccess): string {
  const backup = backupsOf(path, host)[id]
  if (backup === undefined) throw new BrineError('not_found', `backup_id '${id}' does not exist for ${path}`)
  return backup.location
}

export const listBackups = definePathFunction({
  name: 'file.list_backups',
  summary: 'List the copies of a file that `backup: minion` kept, newest first.',
  effect: 'reads',
  params: { path: PATH, limit: optional(integer, 'The most to list.') },
  run(path, { limit }, host) {
    const rows = backupsOf(path, host)
      .slice(0, limit)
      .map(({ location, time }) => {
        return { 'Backup Time': time, Location: location, Size: requireStats(host.read, location).size }
      })
    return new Map(rows.entries())
  },
})

export const restoreBackup = definePathFunction({
  name: 'file.restore_backup',
  summary: 'Put a backup back, after backing up the file as it is.',
  effect: 'writes',
  params: BACKUP_PARAMS,
  async run(path, { backup_id }, host) {
    const location = requireBackup(path, backup_id, host)
    const { uid, gid, mode } = requireStats(host.read, location)
    await host.write.backUp(path, host.context.agent.dataDirectory)
    await host.write.replace(path, { copyOf: location }, { user: uid, group: gid, mode: mode & MODE_BITS })
    return { result: true, comment: `Successfully restored ${location} to ${path}` }
  },
})

export const deleteBackup = definePathFunction({
  name: 'file.delete_backup',
  summary: 'Remove a backup.',
  effect: 'writes',
  params: BACKUP_PARAMS,
  async run(path, { backup_id }, host) {
    const location = requireBackup(path, backup_id, host)
    await host.write.remove(location)
    return { result: true, comment: `Successfully removed ${location}` }
  },
})
