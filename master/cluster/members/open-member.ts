import { clusterSettings } from '../settings.ts'
import type { MasterMember, MasterMemberParts } from './master-member.ts'

/** Undefined for a single master, which so loads neither Redis nor BullMQ. */
export async function openMember(parts: MasterMemberParts): Promise<MasterMember | undefined> {
  const settings = clusterSettings(parts.config.options)
  return settings && new (await import('./master-member.ts')).MasterMember(settings, parts)
}
