import { createPublicKey, generateKeyPairSync, type KeyObject, randomBytes } from 'node:crypto'
import { connect, type Socket } from 'node:net'
import { Cipher } from '../../master/transports/salt/wire/cipher.ts'
import { asBuffer, pack, unpack } from '../../master/transports/salt/wire/msgpack.ts'
import { cleanPem, decrypt, encrypt, readPublicKey, signX931 } from '../../master/transports/salt/wire/rsa.ts'
import { encodeMessage, greeting, MessageReader, SOCKET_TYPES } from '../../master/transports/salt/wire/zmtp.ts'
import { messageOf } from '../../shared/base/errors/brine-error.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import type { Value } from '../../shared/data/values/value.ts'
import type { Result } from '../../shared/protocol/job.ts'

/** A stock minion's time-outs and numbers of tries. It waits 5 to 10 s for a return to be taken. */
const PATIENCE = {
  signIn: { name: 'sign-in', timeoutMs: 5000, tries: 7 },
  request: { name: 'request', timeoutMs: 60_000, tries: 3 },
  return: { name: 'return', timeoutMs: 5000, tries: 3 },
}
const RECONNECT_MS = 1000
const REMEMBERED_JOBS = 100
const LISTINGS_PER_HIGHSTATE = 19

type Fields = Readonly<Record<string, Value | undefined>>

/** An RSA key takes a tenth of a second to make, so any number of simulated minions can share one. */
export interface SaltIdentity {
  readonly privateKey: KeyObject
  readonly publicKey: string
  readonly token: Buffer
}

export function newSaltIdentity(
  privateKey = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey,
): SaltIdentity {
  const pem = cleanPem(String(createPublicKey(privateKey).export({ type: 'spki', format: 'pem' })))
  return { privateKey, publicKey: pem, token: signX931(privateKey, Buffer.from('salt')) }
}

export interface SimulatedSaltSetup {
  readonly id: string
  readonly identity: SaltIdentity
  /** On loopback. The publish port is the one below. */
  readonly retPort: number
  /** With it, a sign-in carries a token, as that of a minion that has met its master does. */
  readonly masterKey?: string
  readonly version?: 2 | 3
  /** Runs any job but `test.ping`, `test.echo` and what a master asks by itself. */
  run?(job: Dict, minion: SimulatedSaltMinion): Result | Promise<Result>
  onSignedIn?(): void
  /** The master has acknowledged this job's result. */
  onReturned?(job: Dict): void
  /** Told of each try that times out, and of each job that fails to return. */
  onProblem?(problem: string): void
}

/**
 * Makes a stock Salt minion's requests, with its retries, at a small part of its cost: two sockets, and no process. It
 * checks none of the master's signatures.
 */
export class SimulatedSaltMinion {
  readonly counts = { signIns: 0, timeouts: 0, publications: 0, returns: 0, failedJobs: 0 }
  /** The functions that it was sent, apart from the master's own questions. */
  readonly ran: string[] = []
  /** The ids of the jobs that it is running. One that is taken out is lost, and returns nothing. */
  readonly running = new Set<Value>()
  keys: { readonly publications: Cipher; readonly requests: Cipher } | undefined
  #requests: Connection | undefined
  #publications: Connection | undefined
  #turn: Promise<unknown> = Promise.resolve()
  #signingIn: Promise<'accepted' | 'pending' | 'refused'> | undefined
  #jids: Value[] = []
  #serial = 0
  /** Requests, apart from returns. */
  #asked = 0
  #closed = false

  constructor(readonly setup: SimulatedSaltSetup) {}

  signIn(): Promise<'accepted' | 'pending' | 'refused'> {
    this.#signingIn ??= this.#signIn().finally(() => {
      this.#signingIn = undefined
    })
    return this.#signingIn
  }

  /** Listens for jobs until it is closed, and connects again when the master goes. */
  subscribe(): void {
    if (this.#closed) return
    const { id, retPort } = this.setup
    this.#publications = new Connection(retPort - 1, SOCKET_TYPES.sub, id, (body) => {
      this.#receive(body).catch((error: unknown) => {
        this.counts.failedJobs++
        this.setup.onProblem?.(`a job failed: ${messageOf(error)}`)
      })
    })
    this.#publications.send([Buffer.of(1)])
    this.#publications.socket.on('close', () => setTimeout(() => this.subscribe(), RECONNECT_MS).unref())
  }

  async request(cmd: string, fields: Fields = {}): Promise<Value> {
    const patience = cmd === '_return' ? PATIENCE.return : PATIENCE.request
    if (cmd !== '_return') this.#asked++
    for (const isLastTry of [false, true]) {
      const { message, cipher, nonce } = this.seal(cmd, fields)
      const reply = await this.exchange(message, patience)
      if (reply instanceof Dict) return this.#openPillar(reply)
      const value = cipher.open(bytesOf(reply), nonce)
      if (value !== undefined) return value
      if (!isLastTry) await this.signIn()
    }
    throw new Error(`the master refused ${cmd}`)
  }

  /** What the daemon does at its start. */
  async start(grains: Dict): Promise<void> {
    const answer = await this.signIn()
    if (answer !== 'accepted') throw new Error(`its key is ${answer}`)
    if (this.#publications === undefined) this.subscribe()
    await this.request('_pillar', { grains, ver: '2' })
    await this.request('_register_resources', { resources: new Dict() })
    for (const tag of ['minion_start', `salt/minion/${this.setup.id}/start`])
      await this.request('_minion_event', { tag, data: `Minion ${this.setup.id} started` })
  }

  /**
   * What a first highstate asks: pillar, the lists for module sync, and every file. A minion asks after a file again for
   * each state that uses it, so this goes on until the file server has had `fileRequests`.
   */
  async fetchForHighstate(grains: Dict, fileRequests: number): Promise<void> {
    const enough = this.#asked + fileRequests + 1
    await this.request('_master_opts')
    await this.request('_pillar', { grains, ver: '2' })
    await this.request('_file_envs')
    await this.request('_master_tops', { opts: Dict.of({ grains }) })
    const list = () => this.request('_file_list', { saltenv: 'base', prefix: '' })
    const paths = ((await list()) as Value[]).map(String)
    for (let count = 1; count < LISTINGS_PER_HIGHSTATE; count++) await list()
    for (const path of paths) await this.download(path)
    for (let count = 0; this.#asked < enough; count++) {
      const path = paths[count % paths.length]
      await this.request(count % 2 === 0 ? '_file_hash' : '_file_find', { path, saltenv: 'base' })
    }
  }

  async download(path: string): Promise<Buffer> {
    let contents = Buffer.alloc(0)
    for (;;) {
      const reply = dictOf(await this.request('_serve_file', { path, saltenv: 'base', loc: contents.length }))
      const piece = bytesOf(reply.get('data'))
      if (piece.length === 0) return contents
      contents = Buffer.concat([contents, piece])
    }
  }

  /** A request as it travels. `fields` can replace those that a minion always sends. */
  seal(cmd: string, fields: Fields = {}): { message: Buffer; cipher: Cipher; nonce: string } {
    const { id, identity, version = 3 } = this.setup
    const cipher = (version === 3 ? this.keys?.requests : this.keys?.publications) ?? new Cipher()
    const nonce = randomBytes(16).toString('hex')
    const ts = Math.floor(Date.now() / 1000)
    const load = cipher.seal(Dict.of({ cmd, id, tok: identity.token, nonce, ts, ...fields }))
    return { message: pack(Dict.of({ enc: 'aes', version, id: version === 3 ? id : undefined, load })), cipher, nonce }
  }

  /** Sends one message and gives the reply. Requests take turns, as on a REQ socket. */
  exchange(message: Uint8Array, { name, timeoutMs, tries } = PATIENCE.request): Promise<Value> {
    const reply = this.#turn.then(async () => {
      for (let tried = 0; tried < tries && !this.#closed; tried++) {
        if (!this.#requests?.socket.writable) this.#requests = new Connection(this.setup.retPort, SOCKET_TYPES.req, '')
        const body = await this.#requests.ask(message, timeoutMs)
        if (body !== undefined) return unpack(body)
        this.counts.timeouts++
        this.setup.onProblem?.(`${name} timed out`)
        this.#requests.socket.destroy()
      }
      throw new Error('the master did not answer')
    })
    this.#turn = reply.catch(() => {})
    return reply
  }

  /** As a restart does. */
  forgetJobIds(): void {
    this.#jids = []
  }

  close(): void {
    this.#closed = true
    this.#requests?.socket.destroy()
    this.#publications?.socket.destroy()
  }

  async #signIn(): Promise<'accepted' | 'pending' | 'refused'> {
    const { id, identity, masterKey, version = 3 } = this.setup
    this.counts.signIns++
    const token = masterKey && encrypt(readPublicKey(masterKey), asBuffer(new Cipher().key), 'OAEP-SHA1')
    const nonce = randomBytes(16).toString('hex')
    const load = Dict.of({ cmd: '_auth', id, pub: identity.publicKey, nonce, token })
    const signed = dictOf(await this.exchange(pack(Dict.of({ enc: 'clear', version, load })), PATIENCE.signIn))
    const reply = dictOf(unpack(bytesOf(signed.get('load'))))
    if (reply.has('ret')) return reply.get('ret') ? 'pending' : 'refused'
    const publications = this.#cipherIn(reply.get('aes'))
    if (publications.key !== this.keys?.publications.key) this.#serial = 0
    this.keys = { publications, requests: this.#cipherIn(reply.get('session')) }
    this.setup.onSignedIn?.()
    return 'accepted'
  }

  #cipherIn(encrypted: Value | undefined): Cipher {
    return new Cipher(String(decrypt(this.setup.identity.privateKey, bytesOf(encrypted), 'OAEP-SHA1')))
  }

  #openPillar(reply: Dict): Value {
    const signed = dictOf(this.#cipherIn(reply.get('key')).open(bytesOf(reply.get('pillar'))))
    return dictOf(unpack(bytesOf(signed.get('data')))).get('pillar') ?? null
  }

  async #receive(body: Buffer): Promise<void> {
    this.counts.publications++
    const sealed = bytesOf(dictOf(unpack(body)).get('load'))
    if (this.keys?.publications.open(sealed) === undefined) await this.signIn()
    const job = this.keys?.publications.open(sealed)
    if (!(job instanceof Dict)) return
    const [jid = null, fun, serial] = [job.get('jid'), job.get('fun'), Number(job.get('serial'))]
    if (serial <= this.#serial || this.#jids.includes(jid)) return
    this.#serial = serial
    this.#jids = [...this.#jids, jid].slice(-REMEMBERED_JOBS)
    if (!String(jid).startsWith('0000')) this.ran.push(String(fun))
    this.running.add(jid)
    const own = this.#builtIn(job)
    const result = own === undefined ? await this.setup.run?.(job, this) : { value: own, retcode: 0 }
    if (!this.running.delete(jid)) return
    const { value, retcode } = result ?? { value: `'${fun}' is not available.`, retcode: 1 }
    await this.request('_return', {
      jid,
      fun,
      fun_args: job.get('arg'),
      return: value,
      retcode,
      success: retcode === 0,
    })
    this.counts.returns++
    this.setup.onReturned?.(job)
  }

  #builtIn(job: Dict): Value | undefined {
    const given = job.get('arg')
    const [first = null] = Array.isArray(given) ? given : []
    switch (job.get('fun')) {
      case 'test.ping':
        return true
      case 'test.echo':
        return first
      case 'grains.items':
        return Dict.of({ id: this.setup.id, kernel: 'Linux' })
      case 'saltutil.find_job':
        return this.running.has(first) ? Dict.of({ jid: first }) : new Dict()
      case 'saltutil.term_job':
        return this.running.delete(first) ? `Signal 15 sent to job ${first}` : ''
      default:
        return undefined
    }
  }
}

class Connection {
  readonly socket: Socket

  constructor(
    port: number,
    type: number,
    identity: string,
    private onBody: (body: Buffer) => void = () => {},
  ) {
    const reader = new MessageReader(Number.POSITIVE_INFINITY)
    let identified = false
    this.socket = connect({ host: '127.0.0.1', port, noDelay: true }).on('error', () => {})
    this.socket.write(greeting(type, identity))
    this.socket.on('data', (chunk: Buffer) => {
      for (const frames of reader.read(chunk)) {
        const body = frames.at(-1)
        if (identified && body !== undefined) this.onBody(body)
        identified = true
      }
    })
  }

  send(frames: readonly Uint8Array[]): void {
    this.socket.write(encodeMessage(frames))
  }

  /** Like ZeroMQ, it does not tell of a broken connection: the request only times out. */
  ask(message: Uint8Array, timeoutMs: number): Promise<Buffer | undefined> {
    return new Promise((resolve) => {
      let timer: NodeJS.Timeout | undefined
      this.onBody = (body) => {
        clearTimeout(timer)
        resolve(body)
      }
      // The time that this process spends on its other minions is not the master's: the clock starts once the request
      // has left, and a reply that has come by the deadline is still read.
      this.socket.write(encodeMessage([Buffer.alloc(0), message]), () => {
        timer = setTimeout(() => setImmediate(resolve, undefined), timeoutMs)
      })
    })
  }
}

function dictOf(value: Value | undefined): Dict {
  if (value instanceof Dict) return value
  throw new Error(`the master answered ${JSON.stringify(value)}`)
}

function bytesOf(value: Value | undefined): Buffer {
  if (typeof value === 'string' || value instanceof Uint8Array) return asBuffer(value)
  throw new Error('the master sent no bytes where some are due')
}
