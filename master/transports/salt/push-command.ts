import * as z from 'zod'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { MinionServices } from '../services.ts'
import { type Command, command } from './command.ts'
import { BYTES } from './wire/fields.ts'

const PIECE = z.object({
  path: z.array(z.string().max(255)),
  loc: z.int().min(0),
  data: BYTES,
  /** Older minions do not say. Their files are then written in place, as Salt writes them. */
  size: z.int().min(0).default(0),
})

/** What `cp.push` asks of the master. The minion knows a refusal by False, so the reason goes to the master's log. */
export function pushCommand({
  pushedFiles,
  log,
}: Pick<MinionServices, 'pushedFiles'> & { readonly log: Logger }): Command {
  return command({ lane: 'file' }, PIECE, async ({ loc, ...piece }, { sender: { id } }) => {
    try {
      await pushedFiles.receive(id, { ...piece, offset: loc })
      return true
    } catch (error) {
      if (!(error instanceof BrineError)) throw error
      log.warning(`refused a file from ${id}: ${error.message}`)
      return false
    }
  })
}
