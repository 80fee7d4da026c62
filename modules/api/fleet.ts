import type { Dict } from '../../shared/data/values/dict.ts'
import type { MineFinding, MineQuery, MineUpdate } from '../../shared/protocol/mine.ts'

/** What a function shares with other machines, through the master. */
export interface FleetAccess {
  sendEvent(tag: string, data: Dict): Promise<void>
  readMine(query: MineQuery): Promise<readonly MineFinding[]>
  writeMine(update: MineUpdate): Promise<void>
}
