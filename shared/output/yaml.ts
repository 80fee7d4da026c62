import type { Value } from '../values/value.ts'
import { dumpYaml } from '../yaml/dump.ts'
import type { OutputOptions } from './options.ts'

export function formatYaml(data: Value, { indent = 2 }: OutputOptions = {}): string {
  return dumpYaml(data, { flowStyle: indent < 0, indent })
}
