import { existsSync, lstatSync, readlinkSync, rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { Option } from 'commander'
import { BrineError, ifPresent } from '../base/errors/brine-error.ts'
import { Exit } from './exit.ts'

export interface AliasFlags {
  readonly saltAliases?: 'add' | 'remove'
}

export function aliasOption(commands: readonly string[]): Option {
  const names = commands.map(saltName).join(', ')
  return new Option('--salt-aliases <action>', `add or remove ${names}, and exit`).choices(['add', 'remove'])
}

/**
 * Gives `commands` their Salt names, or takes those away. An alias is a link beside its command, so that installing
 * real Salt there later replaces it rather than hides behind it.
 */
export function changeSaltAliases(action: 'add' | 'remove', commands: readonly string[]): number {
  const folders = (process.env.PATH ?? '').split(':').filter(Boolean)
  if (action === 'add') addAliases(commands, folders)
  else removeAliases(commands, folders)
  return Exit.success
}

function addAliases(commands: readonly string[], folders: readonly string[]): void {
  const wanted = commands.map((command) => {
    const taken = placesOf(command, folders).find((path) => isPresent(path) && !isAlias(path, command))
    if (taken !== undefined)
      throw new BrineError('failed', `${taken} is not Brine's, so no alias was added. Uninstall Salt first`)
    const home = folders.find((folder) => existsSync(join(folder, command)))
    if (home === undefined)
      throw new BrineError('not_found', `${command} is not on the PATH, so there is no place for its alias`)
    return { command, path: join(home, saltName(command)) }
  })
  for (const { command, path } of wanted) {
    if (!isPresent(path)) symlinkSync(command, path)
    process.stdout.write(`${path} runs ${command}\n`)
  }
}

function removeAliases(commands: readonly string[], folders: readonly string[]): void {
  for (const command of commands) {
    for (const path of placesOf(command, folders)) {
      if (!isAlias(path, command)) continue
      rmSync(path)
      process.stdout.write(`Removed ${path}\n`)
    }
  }
}

export const saltName = (command: string): string => command.replace(/^brine/, 'salt')

function placesOf(command: string, folders: readonly string[]): string[] {
  return folders.map((folder) => join(folder, saltName(command)))
}

const statLink = (path: string) => ifPresent(() => lstatSync(path))
const isPresent = (path: string): boolean => statLink(path) !== undefined

function isAlias(path: string, command: string): boolean {
  return statLink(path)?.isSymbolicLink() === true && readlinkSync(path) === command
}
