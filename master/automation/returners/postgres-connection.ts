import { readFile } from 'node:fs/promises'
import type { ConnectionOptions } from 'node:tls'
import { Client } from 'pg'
import { BrineError, messageOf } from '../../../shared/base/errors/brine-error.ts'
import { port, positive } from '../../../shared/config/common-options.ts'
import { readParam } from '../../../shared/data/params/bind.ts'
import { type Args, defaulted, optional, type Params } from '../../../shared/data/params/params.ts'
import { oneOf, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { PostgresName } from './postgres-tables.ts'

/** A server that has gone silent is given up after this. */
const QUERY_MS = 120_000

const SETTINGS = {
  host: defaulted(text, 'localhost', "The server's name or address, or the folder of its socket."),
  port: defaulted(port, 5432, 'Its port.'),
  user: defaulted(text, 'salt', 'The role.'),
  pass: defaulted(text, 'salt', 'Its password, for `pgjsonb`.'),
  passwd: defaulted(text, 'salt', 'Its password, for the other two.'),
  db: defaulted(text, 'salt', 'The database.'),
  connect_timeout: defaulted(positive, 10, 'Seconds to wait for a connection.'),
  sslmode: defaulted(
    oneOf('disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'),
    'prefer',
    "As libpq's.",
  ),
  sslrootcert: optional(text, "A file of the authorities that may sign the server's certificate."),
  sslcrl: optional(text, 'A file of revoked certificates.'),
  sslcert: optional(text, "The master's certificate."),
  sslkey: optional(text, 'Its key.'),
} satisfies Params

type Settings = Args<typeof SETTINGS>

/** Connects with a returner's own options. The `sslmode`s mean what they do to libpq, and so to Salt. */
export async function connect(returner: PostgresName, opts: Dict, queryMs = QUERY_MS): Promise<Client> {
  const settings = settingsOf(returner, opts)
  const { host, port, user, db } = settings
  const faults = new Set<string>()
  for (const isEncrypted of attemptsOf(settings)) {
    const client = new Client({
      ...{ host, port, user, database: db, password: returner === 'pgjsonb' ? settings.pass : settings.passwd },
      ssl: isEncrypted && (await tlsOf(settings)),
      connectionTimeoutMillis: settings.connect_timeout * 1000,
      query_timeout: queryMs,
      keepAlive: true,
      application_name: 'brine',
    })
    // A connection that is lost while idle fails its next query.
    client.on('error', () => {})
    try {
      await client.connect()
      return client
    } catch (error) {
      faults.add(error instanceof AggregateError ? error.errors.map(messageOf).join(', ') : messageOf(error))
      await client.end()
    }
  }
  throw new BrineError(
    'unavailable',
    `cannot connect to the database ${db} at ${host}:${port}: ${[...faults].join('; ')}`,
  )
}

/** Each is either `PREFIX.NAME`, or `NAME` in a dict under `PREFIX`. */
function settingsOf(returner: PostgresName, opts: Dict): Settings {
  const prefix = returner === 'postgres_local_cache' ? 'master_job_cache.postgres' : `returner.${returner}`
  const nested = opts.get(prefix)
  const entries = Object.entries(SETTINGS).map(([name, param]) => {
    const given = (nested instanceof Dict ? nested.get(name) : undefined) ?? opts.get(`${prefix}.${name}`) ?? null
    // Salt's manual writes `None` for the TLS options that are not used.
    const isUnset = given === '' || (name.startsWith('ssl') && given === 'None')
    return [name, readParam(param, isUnset ? null : given, `option '${prefix}.${name}'`)]
  })
  return Object.fromEntries(entries) as Settings
}

/** Whether each attempt uses TLS. */
function attemptsOf({ host, sslmode }: Settings): boolean[] {
  if (host.startsWith('/') || sslmode === 'disable') return [false]
  if (sslmode === 'allow') return [false, true]
  return sslmode === 'prefer' ? [true, false] : [true]
}

async function tlsOf({ host, sslmode, sslrootcert, sslcrl, sslcert, sslkey }: Settings): Promise<ConnectionOptions> {
  const [ca, crl, cert, key] = await Promise.all(
    [sslrootcert, sslcrl, sslcert, sslkey].map((path) => (path === undefined ? undefined : readFile(path))),
  )
  // With the system's authorities, it would accept anyone who has a certificate for anything.
  if (sslmode === 'verify-ca' && ca === undefined)
    throw new BrineError('invalid', 'sslmode verify-ca needs sslrootcert')
  if (sslmode === 'verify-full') return { ca, crl, cert, key, host }
  return { ca, crl, cert, key, rejectUnauthorized: ca !== undefined, checkServerIdentity: () => undefined }
}
