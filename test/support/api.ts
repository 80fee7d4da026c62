import { mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, beforeAll, beforeEach, onTestFinished } from 'vitest'
import { CLIENT_NAMES } from '../../master/api/salt/clients.ts'
import { ApiUsers } from '../../master/control/users/api-users.ts'
import { Fleet, type Master, type Minion, type Settings } from '../../scripts/fleet/fleet.ts'
import { freePortPair } from '../../scripts/fleet/ports.ts'
import { fingerprint, KeyPair } from '../../shared/system/crypto/keys.ts'
import { type FleetSetup, killJobs, QUICK, until } from './fleet.ts'
import { writeFiles } from './scratch.ts'

export const PASSWORD = 'correct horse battery'
export const EVERYTHING = ['.*', '@runner', '@wheel', '@jobs', '@hook']

export async function apiSettings(users: Settings, more: Settings = {}) {
  return {
    api_port: await freePortPair(),
    netapi_enable_clients: CLIENT_NAMES,
    external_auth: { brine: users },
    ...more,
  }
}

/** An HTTP client, with one user's token or none. */
export class Client {
  constructor(
    readonly url: string,
    readonly token?: string,
  ) {}

  /** Adds the user, with `PASSWORD`, unless they are there. */
  static async of(name: string, master: Master, port: number): Promise<Client> {
    const users = new ApiUsers(master.client)
    if ((await users.user(name)) === undefined) await users.addUser(name, PASSWORD)
    const { secret } = await users.issueToken(await users.requireUser(name), 'test')
    return new Client(`http://127.0.0.1:${port}`, secret)
  }

  fetch(path: string, init: RequestInit = {}): Promise<Response> {
    const headers = { ...(this.token && { 'x-auth-token': this.token }), ...init.headers }
    return fetch(this.url + path, { redirect: 'manual', ...init, headers })
  }

  get(path: string, headers = {}) {
    return answerOf(this.fetch(path, { headers }))
  }

  /** As a form if `body` is one, as it is if it is text, and otherwise as JSON. */
  post(path: string, body?: unknown, headers = {}) {
    const asItIs = body instanceof URLSearchParams || typeof body === 'string'
    const type = asItIs ? {} : { 'content-type': 'application/json' }
    return answerOf(
      this.fetch(path, {
        method: 'POST',
        body: asItIs ? body : JSON.stringify(body),
        headers: { ...type, ...headers },
      }),
    )
  }

  /** What one low returns, which must succeed. */
  async run(low: object) {
    const { status, body, text } = await this.post('/', [low])
    if (status !== 200) throw new Error(`status ${status}: ${text}`)
    return body.return[0]
  }

  /** Opens a stream of server-sent events, which is closed with the current test. */
  async listen(path: string, headers = {}) {
    const closing = new AbortController()
    onTestFinished(() => closing.abort())
    const response = await this.fetch(path, { signal: closing.signal, headers })
    let text = ''
    const ended = (async () => {
      for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) text += chunk
    })().catch(() => {})
    const frames = () =>
      text
        .split('\n\n')
        .slice(0, -1)
        .filter((frame) => frame !== ':')
        .map((frame) => ({
          name: /^(?:event|tag): (.*)$/m.exec(frame)?.[1],
          id: /^id: (.*)$/m.exec(frame)?.[1],
          data: JSON.parse(/^data: (.*)$/m.exec(frame)[1]),
        }))
    const next = (pattern: RegExp) => until(`${pattern}`, () => frames().find(({ name }) => pattern.test(name)))
    return { response, ended, frames, next, text: () => text, close: () => closing.abort() }
  }
}

async function answerOf(sent: Promise<Response>) {
  const response = await sent
  const { status, headers } = response
  const text = await response.text()
  return { status, headers, text, body: headers.get('content-type')?.includes('json') ? JSON.parse(text) : undefined }
}

export interface ApiFleet {
  fleet: Fleet
  master: Master
  port: number
  anyone: Client
  minions: Record<string, Minion>
  /** A client for each user of `external_auth`. */
  users: Record<string, Client>
}

/** One fleet with its API on, for all the tests of a file. What it gives is filled in before the first. */
export function shareApiFleet(users: Settings, { states = {}, pillar = {}, master, minions = {} }: FleetSetup = {}) {
  const shared = { minions: {}, users: {} } as ApiFleet
  let folder: string

  beforeAll(async () => {
    folder = realpathSync(mkdtempSync(join(tmpdir(), 'brine-')))
    const settings = await apiSettings(users, { auto_accept: true, ...master })
    const fleet = await Fleet.create(folder, settings)
    const port = settings.api_port
    Object.assign(shared, { fleet, master: fleet.master, port, anyone: new Client(`http://127.0.0.1:${port}`) })
    writeFiles(fleet.states, states)
    writeFiles(fleet.pillar, pillar)
    await fleet.master.start()
    for (const [id, own] of Object.entries(minions)) shared.minions[id] = fleet.addMinion(id, { ...QUICK, ...own })
    await Promise.all([
      ...Object.values(shared.minions).map((minion) => minion.start()),
      ...Object.keys(users).map(async (name) => {
        shared.users[name] = await Client.of(name, fleet.master, port)
      }),
    ])
    await fleet.master.sees(...Object.keys(minions))
  })
  beforeEach(({ onTestFailed }) => onTestFailed(() => console.log(shared.master.log)))
  afterAll(async () => {
    await shared.fleet?.destroy()
    for (const minion of Object.values(shared.minions)) killJobs(minion)
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 })
  })
  return shared
}

/** Gives the master a key for a minion that never connects. */
export async function addKey(master: Master, id: string, state: 'accepted' | 'pending') {
  const { publicKey } = new KeyPair()
  await master.client.ask('addKey', { id, state, publicKey })
  onTestFinished(async () => {
    const keys = (await master.client.ask('keys', {})).keys.filter((key) => key.id === id)
    await master.client.ask('moveKeys', { keys, to: 'deleted' })
  })
  return fingerprint(publicKey)
}
