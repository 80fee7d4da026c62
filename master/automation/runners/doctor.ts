import { oneLine } from '../../../shared/base/text/terminal.ts'
import { treeOptionsOf } from '../../../shared/config/tree-options.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'
import { environmentsOf } from '../../../shared/system/files/tree.ts'
import { type Check, diagnose } from '../../display/diagnosis.ts'
import { defineRunner } from '../runner.ts'

export const doctor = defineRunner({
  name: 'doctor',
  summary: 'Show what has lately been slow or failing on the master, each with the setting to change.',
  params: {},
  async run(_args, { config, master, preferText }) {
    // This has the master look through each environment. What it finds wrong is in its health.
    await Promise.allSettled(
      environmentsOf(treeOptionsOf(config.opts).file_roots).map((saltenv) => master.ask('manifest', { saltenv })),
    )
    const health = await master.ask('health', {})
    const checks = diagnose(health)
    preferText(table(checks))
    return { healthy: checks.every(({ ok }) => ok), checks, measurements: health as unknown as Plain }
  },
})

function table(checks: readonly Check[]): string {
  const width = Math.max(...checks.map(({ name }) => name.length))
  const rows = checks.flatMap(({ name, ok, reading, remedy }) => [
    `${ok ? 'ok  ' : 'LOOK'}  ${name.padEnd(width)}  ${oneLine(reading)}`,
    `${' '.repeat(width + 8)}${ok ? 'if it grows' : 'to fix'}: ${remedy}`,
  ])
  return `${rows.join('\n')}\n`
}
