import type { OutputOptions } from '../../config/output-options.ts'
import type { Value } from '../../data/values/value.ts'
import { dumpYaml } from '../../data/yaml/dump.ts'

export function formatYaml(data: Value, { indent = 2 }: OutputOptions = {}): string {
  return dumpYaml(data, { flowStyle: indent < 0, indent })
}
