import { Command, InvalidArgumentError, Option } from 'commander'
import { DEFAULT_CONFIG_DIRECTORY } from '../config/load.ts'
import { LOG_LEVELS, type LogLevel } from '../log/logger.ts'
import { BRINE_VERSION } from '../version.ts'
import { Exit } from './exit.ts'

export interface CommonFlags {
  readonly configDir: string
  readonly logLevel?: LogLevel
}

/** A command with the flags that all of them take. */
export function program(
  name: string,
  description: string,
  examples: readonly string[],
  logLevelFlags = '-l, --log-level <level>',
): Command {
  return new Command(name)
    .description(description)
    .version(`${name} ${BRINE_VERSION}`, '-V, --version')
    .addOption(
      new Option('-c, --config-dir <dir>', 'the configuration folder')
        .default(DEFAULT_CONFIG_DIRECTORY)
        .env('BRINE_CONFIG_DIR'),
    )
    .addOption(new Option(logLevelFlags, 'how much to log').choices(LOG_LEVELS))
    .addHelpText('after', `\nExamples:\n${examples.map((example) => `  ${example}`).join('\n')}`)
    .exitOverride((error) => process.exit(error.exitCode === 0 ? Exit.success : Exit.usage))
}

export function parseSeconds(text: string): number {
  const seconds = Number(text)
  if (text.trim() === '' || !Number.isFinite(seconds) || seconds < 0)
    throw new InvalidArgumentError('Give a number of seconds.')
  return seconds
}
