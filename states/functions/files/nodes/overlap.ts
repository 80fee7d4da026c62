import { basename, dirname, join } from 'node:path'
import type { FileReader } from '../../../../modules/files/host/reader.ts'
import { isWithin } from '../../../../shared/files/paths.ts'
import { type Plan, refused } from '../../../api/plan.ts'

/** Whether one path is the other or inside it, so that making room at one would destroy the other. */
export function overlap(read: FileReader, a: string, b: string): boolean {
  const place = (path: string): string => join(read.realpath(dirname(path)), basename(path))
  return isWithin(place(a), place(b)) || isWithin(place(b), place(a))
}

export function refuseBackup(path: string, backup: string): Plan {
  return refused(`Cannot move ${path} aside to ${backup}: one is inside the other`)
}
