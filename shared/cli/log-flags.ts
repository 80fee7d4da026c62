import { resolve } from 'node:path'
import { type Command, Option } from 'commander'
import { LOG_LEVELS, type LogLevel } from '../system/log/logger.ts'
import type { LogOptions } from '../system/log/open-log.ts'
import type { CommonFlags } from './program.ts'

export interface LogFileFlags {
  readonly logFile?: string
  readonly logFileLevel?: LogLevel
}

/** For the commands that keep a log. */
export function withLogFileFlags(command: Command): Command {
  return command
    .option('--log-file <file>', 'log to this file too')
    .addOption(new Option('--log-file-level <level>', 'how much to log there').choices(LOG_LEVELS))
}

export function logOverridesOf({ logLevel, logFile, logFileLevel }: CommonFlags & LogFileFlags): Partial<LogOptions> {
  return { log_level: logLevel, log_file: logFile && resolve(logFile), log_level_logfile: logFileLevel }
}
