import { type ChildProcess, spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { entryPoint } from '../../shared/system/process/entry-point.ts'

export interface Launch {
  readonly env?: NodeJS.ProcessEnv
  readonly cwd?: string
  readonly stdin?: string
  /** A program that runs the command, such as `['prlimit', '--fsize=1000000']`. */
  readonly through?: readonly string[]
  /** The `dist` folder of another release, to run in place of this one. */
  readonly dist?: string
}

export interface Ended {
  /** Null if a signal ended it. */
  readonly status: number | null
  readonly stdout: string
  readonly stderr: string
}

const POLL_MS = 25
const PATIENCE_MS = 60_000

/** One of the built commands, running. */
export class Command {
  readonly child: ChildProcess
  /** Resolves when it exits, which for a daemon may be before the jobs that share its output do. */
  readonly exited: Promise<number | null>
  stdout = ''
  stderr = ''
  readonly #closed: Promise<unknown>

  constructor(name: string, args: readonly string[], { env, cwd, stdin, through = [], dist }: Launch = {}) {
    const script = dist === undefined ? entryPoint(name) : join(dist, `${name}.js`)
    const [program = '', ...words] = [...through, process.execPath, script, ...args]
    // With extra certificates, Node takes three times as long to start, and nothing on loopback needs them.
    this.child = spawn(program, words, { cwd, env: { ...process.env, NODE_EXTRA_CA_CERTS: undefined, ...env } })
    this.child.stdin?.on('error', () => {}).end(stdin)
    for (const stream of ['stdout', 'stderr'] as const) {
      this.child[stream]?.setEncoding('utf8').on('data', (text: string) => {
        this[stream] += text
      })
    }
    this.exited = once(this.child, 'exit').then(([status]) => status)
    this.#closed = once(this.child, 'close')
  }

  get running(): boolean {
    return this.child.exitCode === null && this.child.signalCode === null
  }

  async ended(): Promise<Ended> {
    const [status] = await Promise.all([this.exited, this.#closed])
    return { status, stdout: this.stdout, stderr: this.stderr }
  }

  async kill(signal: NodeJS.Signals = 'SIGKILL'): Promise<number | null> {
    this.child.kill(signal)
    return this.exited
  }

  /** Waits for a line in its log, and fails if it ends first. */
  async logs(pattern: RegExp): Promise<void> {
    await until(`${pattern} in the log`, async () => {
      if (!this.running && !pattern.test((await this.ended()).stderr)) throw new Error(`it ended with:\n${this.stderr}`)
      return pattern.test(this.stderr)
    })
  }
}

/** Gives the first truthy value of `look`. The limit only ends a wait that would never end. */
export async function until<T>(
  what: string,
  look: () => T | Promise<T>,
  patienceMs = PATIENCE_MS,
): Promise<Exclude<T, false | null | undefined>> {
  const deadline = performance.now() + patienceMs
  for (;;) {
    const value = await look()
    if (value) return value as Exclude<T, false | null | undefined>
    if (performance.now() > deadline) throw new Error(`gave up waiting for ${what}`)
    await sleep(POLL_MS)
  }
}
