import { type KeyFile, sshFiles } from '../../../../modules/accounts/ssh/backend.ts'
import type { Plain } from '../../../../shared/values/convert.ts'
import { blocked, change, type Plan } from '../../../api/plan.ts'

export function planSave(
  file: KeyFile,
  text: string,
  { comment, done, changes }: { comment: string; done: string; changes: Plain },
): Plan {
  if (file.obstacle !== undefined) return blocked(file.obstacle, changes)
  return change({
    comment,
    changes,
    async apply(host) {
      await host.write(sshFiles).save(file, text)
      return { comment: done }
    },
  })
}
