// What a .deb and an .rpm have in common.
import { cpSync, mkdirSync, symlinkSync } from 'node:fs'
import { dirname, join } from 'node:path'
import type { Product } from './product.ts'
import { run } from './run.ts'

export interface PackageSetup {
  readonly release: string
  /** The native code in it, whose libraries the package depends on. */
  readonly binaries: readonly string[]
  readonly revision: string
  readonly maintainer: string
}

const PURPOSES = {
  master: 'The master sends jobs, serves states and pillar, and keeps reports.',
  minion: "The minion applies a master's states to this host, and reports back.",
}

/** The daemons would make these private, which would shut out a master that runs as another user. */
export const SHARED_FOLDERS = ['/etc/brine', '/var/lib/brine', '/var/cache/brine']

export function describe({ role, version }: Product) {
  return {
    // Both formats sort a version with a tilde before the one without.
    version: version.replaceAll('-', '~'),
    summary: `configuration management that runs Salt state trees (${role})`,
    description: `${PURPOSES[role]} It carries Node ${process.versions.node}.`,
  }
}

/** Puts the program, its commands and its units under `root`, where they will be on a host. */
export async function layOut({ name, commands, units }: Product, release: string, root: string): Promise<void> {
  const at = (path: string): string => {
    mkdirSync(dirname(join(root, path)), { recursive: true })
    return join(root, path)
  }
  const current = `/opt/${name}/current`
  await run(['cp', '-R', '--link', release, at(`opt/${name}/package`)])
  for (const command of commands) {
    symlinkSync(`${current}/bin/${command}`, at(`usr/bin/${command}`))
    symlinkSync(`${current}/share/completions/brine.bash`, at(`usr/share/bash-completion/completions/${command}`))
  }
  for (const unit of units) cpSync(join(release, 'share', unit), at(`usr/lib/systemd/system/${unit}`))
  for (const folder of SHARED_FOLDERS) mkdirSync(at(folder))
}
