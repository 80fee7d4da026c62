import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { type Args, optional } from '../../../shared/data/params/params.ts'
import { flag, integer, text } from '../../../shared/data/params/types.ts'
import { longOptions, requireOperand } from '../../process/arguments.ts'
import { runChecked } from '../../process/run-tool.ts'
import { which } from '../../process/which.ts'

export const CLUSTER_OPTIONS = {
  port: optional(integer, 'The port. The next free one by default.'),
  locale: optional(text, 'The locale of its databases.'),
  encoding: optional(text, 'The encoding of its databases.'),
  datadir: optional(text, 'Where its data is kept.'),
  allow_group_access: optional(flag, "Let the owner's group read the data."),
  data_checksums: optional(flag, 'Keep checksums of data pages. By default, only since PostgreSQL 18.'),
  wal_segsize: optional(integer, 'The size of a WAL segment, in MB.'),
}

const CHECKSUMS_BY_DEFAULT_SINCE = 18

type Cluster = { port: number; status: string; user: string; datadir: string; log: string }

/** By `version/name`. */
export async function listClusters(): Promise<Map<string, Cluster>> {
  if (which('pg_lsclusters') === undefined)
    throw new BrineError('unavailable', "clusters need Debian's package postgresql-common, which is not installed")
  const rows = (await runChecked(['pg_lsclusters', '--no-header'])).matchAll(
    /^(\S+) +(\S+) +(\d+) +(\S+) +(\S+) +(.*?) +(\S+) *$/gm,
  )
  return new Map(
    Array.from(rows, ([, version, name, port, status = '', user = '', datadir = '', log = '']) => [
      `${version}/${name}`,
      { port: Number(port), status, user, datadir, log },
    ]),
  )
}

export async function createCluster(version: string, name: string, options: Args<typeof CLUSTER_OPTIONS>) {
  const { port, locale, encoding, datadir } = options
  const forInitdb = longOptions({
    'allow-group-access': options.allow_group_access,
    'data-checksums': options.data_checksums,
    'no-data-checksums': options.data_checksums === false && Number(version) >= CHECKSUMS_BY_DEFAULT_SINCE,
    'wal-segsize': options.wal_segsize,
  })
  const own = longOptions({ port, locale, encoding, datadir })
  // The cluster takes its default locale from the environment, so that must not be forced to C.
  await runChecked(['pg_createcluster', ...own, ...operands(version, name), '--', ...forInitdb], {
    env: { LC_ALL: process.env.LC_ALL },
  })
}

export async function dropCluster(version: string, name: string, stop: boolean) {
  await runChecked(['pg_dropcluster', ...longOptions({ stop }), ...operands(version, name)])
}

function operands(version: string, name: string): string[] {
  return [requireOperand(version, 'version'), requireOperand(name, 'cluster name')]
}
