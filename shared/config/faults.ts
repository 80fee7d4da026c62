import { BrineError } from '../base/errors/brine-error.ts'

/** One reason why a configuration cannot be used. */
export interface ConfigFault {
  /** Its message names the file. */
  readonly error: BrineError
  /** Set if one option is at fault, and otherwise `file` is. */
  readonly option?: string
  /** The key, within that option, of the entry at fault. */
  readonly entry?: string
  readonly file?: string
}

/** Runs one option's check, and gives its refusal, if any. */
export function faultsOf(option: string, check: () => unknown): ConfigFault[] {
  try {
    check()
    return []
  } catch (error) {
    if (error instanceof BrineError) return [{ error, option }]
    throw error
  }
}

/** One error for them all, so that a file is mended in one go and not once for each start. */
export class ConfigError extends BrineError {
  override name = 'ConfigError'

  constructor(readonly faults: readonly [ConfigFault, ...ConfigFault[]]) {
    super(faults[0].error.code, describeFaults(faults))
  }
}

export function throwFaults(faults: readonly ConfigFault[]): void {
  const [first, ...others] = faults
  if (first !== undefined) throw new ConfigError([first, ...others])
}

function describeFaults(faults: readonly ConfigFault[]): string {
  const messages = [...new Set(faults.map(({ error }) => error.message))]
  if (messages.length === 1) return messages.join()
  const listed = messages.map((message) => `- ${message.replaceAll('\n', '\n  ')}`)
  return [`the configuration has ${messages.length} errors:`, ...listed].join('\n')
}
