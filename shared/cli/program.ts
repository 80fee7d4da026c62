import { writeSync } from 'node:fs'
import { createRequire } from 'node:module'
import { dirname } from 'node:path'
import { Command, InvalidArgumentError, Option } from 'commander'
import { nearest } from '../base/errors/suggest.ts'
import { BRINE_VERSION } from '../base/version.ts'
import { DEFAULT_CONFIG_DIRECTORY } from '../config/load.ts'
import { LOG_LEVELS, type LogLevel } from '../system/log/logger.ts'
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
    .option('--python-path', "print the PYTHONPATH that leads a script's `import salt` to Brine")
    .on('option:python-path', printPythonPath)
    .addHelpText('after', `\nExamples:\n${examples.map((example) => `  ${example}`).join('\n')}`)
    .configureOutput({ outputError: (message, write) => write(withoutFarFetchedHint(message)) })
    .exitOverride((error) => process.exit(error.exitCode === 0 ? Exit.success : Exit.usage))
}

function printPythonPath(): never {
  const folder = dirname(createRequire(import.meta.url).resolve('#python/for-scripts/salt.py'))
  // A package's release is deleted after an upgrade, and the link stays.
  writeSync(1, `${folder.replace(/^(\/opt\/brine-\w+)\/releases\/[^/]+/, '$1/current')}\n`)
  return process.exit(Exit.success)
}

/** Commander offers any flag within three edits of an unknown one. */
function withoutFarFetchedHint(message: string): string {
  return message.replace(/'([^'=]*)[^']*'(\n\(Did you mean (?:one of )?(.*)\?\))/, (whole, written, hint, offered) =>
    nearest(written, offered.split(', ')) === undefined ? whole.replace(hint, '') : whole,
  )
}

export function parseSeconds(text: string): number {
  const seconds = Number(text)
  if (text.trim() === '' || !Number.isFinite(seconds) || seconds < 0)
    throw new InvalidArgumentError('Give a number of seconds.')
  return seconds
}
