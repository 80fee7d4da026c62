import { type KeyFile, sshFiles } from '../../../../modules/accounts/ssh/backend.ts'
import { blocked, type Plan, planWrite, type WriteReport } from '../../../api/plan.ts'

export function planSave(file: KeyFile, text: string, report: WriteReport): Plan {
  if (file.obstacle !== undefined) return blocked(file.obstacle, report.changes)
  return planWrite(report, (host) => host.write(sshFiles).save(file, text))
}
