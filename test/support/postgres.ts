import { type ChildProcess, execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { chownSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { Client } from 'pg'
import { onTestFinished } from 'vitest'
import { freePortPair } from '../../scripts/fleet/ports.ts'
import { until } from './fleet.ts'
import { scratch } from './scratch.ts'

export const DATABASE_PASSWORD = 'a database password'
/** PostgreSQL refuses to run as root. */
const ACCOUNT = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {}

const eventsTable = (type: string) =>
  `CREATE TABLE salt_events (id bigserial, tag varchar(255) NOT NULL, data ${type} NOT NULL,
     alter_time timestamptz DEFAULT now(), master_id varchar(255) NOT NULL)`
const tables = (type: string) => `
  CREATE TABLE jids (jid varchar(20) PRIMARY KEY, load ${type} NOT NULL);
  CREATE TABLE salt_returns (fun varchar(50) NOT NULL, jid varchar(255) NOT NULL, return ${type} NOT NULL,
    id varchar(255) NOT NULL, success varchar(10) NOT NULL, full_ret ${type} NOT NULL, alter_time timestamptz DEFAULT now());
  ${eventsTable(type)}`

/** The columns that each of Salt's returners needs. */
export const SCHEMAS = {
  pgjsonb: tables('jsonb'),
  postgres: tables('text'),
  postgres_local_cache: `
    CREATE TABLE jids (jid varchar(20) PRIMARY KEY, started timestamptz DEFAULT now(), tgt_type text NOT NULL, cmd text NOT NULL,
      tgt text NOT NULL, kwargs text NOT NULL, ret text NOT NULL, username text NOT NULL, arg text NOT NULL, fun text NOT NULL);
    CREATE TABLE salt_returns (added timestamptz DEFAULT now(), fun text NOT NULL, jid varchar(20) NOT NULL,
      return text NOT NULL, id text NOT NULL, success boolean);
    ${eventsTable('text')}`,
}

/** A PostgreSQL server on loopback, with a database named after each returner. It ends with the current test. */
export class Postgres {
  #server: ChildProcess | undefined

  static async start(...returners: (keyof typeof SCHEMAS)[]): Promise<Postgres> {
    const folder = scratch({ password: DATABASE_PASSWORD })
    if (ACCOUNT.uid !== undefined) chownSync(folder, ACCOUNT.uid, ACCOUNT.gid)
    const flags = [
      '--no-sync',
      '--username=salt',
      '--auth=scram-sha-256',
      '--pwfile=password',
      '-E',
      'UTF8',
      '--locale=C',
    ]
    await promisify(execFile)('initdb', [...flags, 'data'], { cwd: folder, ...ACCOUNT })
    const postgres = new Postgres(folder, await freePortPair())
    onTestFinished(() => postgres.crash())
    await postgres.resume()
    for (const name of returners) {
      if (name !== 'postgres') await postgres.query('postgres', `CREATE DATABASE ${name}`)
      await postgres.query(name, SCHEMAS[name])
    }
    return postgres
  }

  private constructor(
    private readonly folder: string,
    readonly port: number,
  ) {}

  /** The master's options for one returner. */
  optionsFor(returner: keyof typeof SCHEMAS, db: string = returner) {
    const prefix = returner === 'postgres_local_cache' ? 'master_job_cache.postgres' : `returner.${returner}`
    const password = returner === 'pgjsonb' ? 'pass' : 'passwd'
    const options = { host: '127.0.0.1', port: this.port, user: 'salt', db, [password]: DATABASE_PASSWORD }
    return Object.fromEntries(Object.entries(options).map(([name, value]) => [`${prefix}.${name}`, value]))
  }

  /** With a certificate and its key, it offers TLS. */
  async resume(tls?: { cert: string; key: string }): Promise<void> {
    const settings = [`port=${this.port}`, 'listen_addresses=127.0.0.1', 'unix_socket_directories=', 'fsync=off']
    for (const [name, path] of Object.entries(tls ?? {})) {
      const copy = join(this.folder, name)
      writeFileSync(copy, readFileSync(path), { mode: 0o600 })
      if (ACCOUNT.uid !== undefined) chownSync(copy, ACCOUNT.uid, ACCOUNT.gid)
      settings.push('ssl=on', `ssl_${name}_file=${copy}`)
    }
    const flags = ['-D', 'data', ...settings.flatMap((setting) => ['-c', setting])]
    this.#server = spawn('postgres', flags, { cwd: this.folder, stdio: 'ignore', ...ACCOUNT })
    await until('PostgreSQL', () => this.query('postgres', 'SELECT 1').catch(() => undefined))
  }

  /** Ends it at once, so that it has to recover. */
  async crash(): Promise<void> {
    if (this.#server?.kill('SIGQUIT')) await once(this.#server, 'exit')
    this.#server = undefined
  }

  async connect(database: string): Promise<Client> {
    const client = new Client({
      host: '127.0.0.1',
      port: this.port,
      user: 'salt',
      password: DATABASE_PASSWORD,
      database,
    })
    await client.on('error', () => {}).connect()
    return client
  }

  async query(database: string, text: string) {
    const client = await this.connect(database)
    return (await client.query(text).finally(() => client.end())).rows
  }
}
