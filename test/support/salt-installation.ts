import { spawnSync } from 'node:child_process'
import { readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { pack } from '../../master/transports/salt/wire/msgpack.ts'
import { fromPlain } from '../../shared/data/values/convert.ts'
import { type Files, scratch, writeFiles } from './scratch.ts'

const DEBIAN = { kernel: 'Linux', os: 'Debian', os_family: 'Debian', init: 'systemd', saltversion: '3006.20' }

interface Setup {
  /** More of the master's file. `ROOT` here and in `files` becomes the installation's folder. */
  master?: string
  /** Grains over those of a Debian host, by id. Null for a minion that is accepted and not cached. */
  minions?: Record<string, object | null>
  cachedPillar?: object
  files?: Record<string, string>
}

/** The files of a Salt master that is not running, under one folder. */
export function saltInstallation({ master = '', minions = { web1: {} }, cachedPillar = {}, files = {} }: Setup) {
  const root = scratch({ 'brine/master': '', 'tmp/.keep': '', 'salt/.keep': '', 'pillar/.keep': '' })
  const roots = 'root_dir: ROOT\nfile_roots: {base: [ROOT/salt]}\npillar_roots: {base: [ROOT/pillar]}\n'
  const texts = Object.entries({ 'etc/salt/master': `${master}\n${roots}`, ...files })
  const all: Files = Object.fromEntries(texts.map(([path, text]) => [path, text.replaceAll('ROOT', root)]))
  for (const [id, grains] of Object.entries(minions)) {
    all[`etc/salt/pki/master/minions/${id}`] = 'key'
    const data = fromPlain({ grains: { ...DEBIAN, id, ...grains }, pillar: cachedPillar })
    if (grains !== null) all[`var/cache/salt/master/minions/${id}/data.p`] = pack(data)
  }
  writeFiles(root, all)

  function run(...words: string[]) {
    const argv = ['dist/brine-run.js', '-c', join(root, 'brine'), 'migrate.check', `config=${root}/etc/salt`, ...words]
    const env = { ...process.env, TMPDIR: join(root, 'tmp') }
    const { status, stdout, stderr } = spawnSync(process.execPath, argv, { env, encoding: 'utf8', timeout: 120_000 })
    return { status, stdout: stdout.replaceAll(`${root}/`, ''), stderr }
  }

  /** `gaps` has a line for each: its severity, place and minions. */
  function check(...words: string[]) {
    const { status, stdout, stderr } = run('--out=json', ...words)
    if (stdout === '') throw new Error(stderr)
    const found = JSON.parse(stdout)
    const gaps = found.gaps.map(({ severity, file, line, minions }) =>
      [severity, [file, line].filter(Boolean).join(':'), minions.join()].filter(Boolean).join(' '),
    )
    return { ...found, status, gaps, details: found.gaps }
  }

  /** Every path, with when each file last changed. */
  const snapshot = () =>
    readdirSync(root, { recursive: true, withFileTypes: true }).map((entry) => {
      const path = join(entry.parentPath, entry.name)
      return [path, entry.isFile() && statSync(path).ctimeMs]
    })

  return { root, run, check, snapshot }
}
