import { type ChildProcess, execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, writeFileSync } from 'node:fs'
import { homedir, userInfo } from 'node:os'
import { dirname, join } from 'node:path'
import { promisify } from 'node:util'
import { isSystemError } from '../../shared/base/errors/brine-error.ts'
import { waitForLock } from '../../shared/system/files/lock.ts'
import { type Ended, until } from './processes.ts'

/** The releases that Brine is tested with. */
export const SALT_RELEASES = { '3006': '3006.29', '3008': '3008.4' } as const
export type SaltSeries = keyof typeof SALT_RELEASES

export type SaltSettings = Readonly<Record<string, unknown>>

const ENVIRONMENT = { PATH: '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin', LANG: 'C.UTF-8' }
/** Salt is slow to start on a busy machine. */
const PATIENCE_MS = 180_000
const run = promisify(execFile)

/** Gives the virtual environment of a release, and first installs it from PyPI if need be. `BRINE_SALT_VENVS` says where. */
export async function installSalt(series: SaltSeries): Promise<string> {
  const venv = join(process.env.BRINE_SALT_VENVS ?? join(homedir(), '.cache/brine-salt'), `salt${series}`)
  mkdirSync(dirname(venv), { recursive: true })
  // Test files run side by side, and none may use an environment that another is still making.
  const lock = await waitForLock(`${venv}.lock`)
  await installRelease(SALT_RELEASES[series], venv).finally(lock.release)
  return venv
}

async function installRelease(release: string, venv: string): Promise<void> {
  const python = join(venv, 'bin/python')
  const askVersion = "import importlib.metadata as m; print(m.version('salt'))"
  const installed = await run(python, ['-c', askVersion]).catch(() => undefined)
  if (installed?.stdout.trim() === release) return
  await run('python3', ['-m', 'venv', venv])
  await run(python, ['-m', 'pip', 'install', '--quiet', '--disable-pip-version-check', `salt==${release}`])
}

/** One of Salt's programs, running in a process group of its own. */
export class SaltProcess {
  stdout = ''
  stderr = ''
  readonly #child: ChildProcess
  readonly #closed: Promise<unknown>

  constructor(program: string, args: readonly string[], home: string) {
    const env = { ...ENVIRONMENT, HOME: home }
    this.#child = spawn(program, args, { cwd: home, env, detached: true, stdio: ['ignore', 'pipe', 'pipe'] })
    for (const stream of ['stdout', 'stderr'] as const) {
      this.#child[stream]?.setEncoding('utf8').on('data', (text: string) => {
        this[stream] += text
      })
    }
    this.#closed = once(this.#child, 'close')
  }

  get pid(): number | undefined {
    return this.#child.pid
  }

  async ended(): Promise<Ended> {
    await this.#closed
    return { status: this.#child.exitCode, stdout: this.stdout, stderr: this.stderr }
  }

  async logs(pattern: RegExp): Promise<void> {
    const isLogged = (): boolean => {
      if (pattern.test(this.stderr)) return true
      if (this.#child.exitCode !== null) throw new Error(`it ended with:\n${this.stderr}`)
      return false
    }
    await until(`${pattern} in Salt's log`, isLogged, PATIENCE_MS)
  }

  /** Ends it and its children. */
  async kill(): Promise<void> {
    try {
      if (this.pid !== undefined && this.#child.stderr?.closed === false) process.kill(-this.pid, 'SIGKILL')
    } catch (error) {
      if (!isSystemError(error, 'ESRCH')) throw error
    }
    await this.#closed
  }
}

/** A Salt master or minion, with all its files under one folder and its sockets on loopback. */
export class SaltHost {
  readonly configDir: string
  readonly pkiDir: string
  readonly #processes: SaltProcess[] = []

  /** The publish port is the one below `retPort`, as `freePortPair` has it. */
  static minion(venv: string, root: string, id: string, retPort: number, settings: SaltSettings = {}): SaltHost {
    return new SaltHost(venv, root, 'minion', {
      id,
      master: '127.0.0.1',
      master_port: retPort,
      publish_port: retPort - 1,
      // These only shorten waits.
      acceptance_wait_time: 1,
      random_reauth_delay: 1,
      recon_default: 200,
      recon_max: 500,
      ...settings,
    })
  }

  static master(venv: string, root: string, retPort: number, settings: SaltSettings = {}): SaltHost {
    return new SaltHost(venv, root, 'master', {
      id: 'master',
      interface: '127.0.0.1',
      ret_port: retPort,
      publish_port: retPort - 1,
      ...settings,
    })
  }

  private constructor(
    private readonly venv: string,
    readonly root: string,
    private readonly role: 'master' | 'minion',
    settings: SaltSettings,
  ) {
    this.configDir = join(root, 'etc/salt')
    this.pkiDir = join(this.configDir, 'pki', role)
    mkdirSync(this.pkiDir, { recursive: true, mode: 0o700 })
    const config = {
      root_dir: root,
      pki_dir: `/etc/salt/pki/${role}`,
      user: userInfo().username,
      // These two grains ask the DNS about every address, and run lspci.
      enable_fqdns_grains: false,
      enable_gpu_grains: false,
      ...settings,
    }
    writeFileSync(join(this.configDir, role), JSON.stringify(config, undefined, 2))
  }

  /** Starts salt-minion or salt-master. */
  start(): SaltProcess {
    return this.#launch(`salt-${this.role}`, ['--log-level=info'])
  }

  /** Runs a command such as salt-call, salt or salt-key to its end. */
  run(program: string, ...args: string[]): Promise<Ended> {
    return this.#launch(program, args).ended()
  }

  async stop(): Promise<void> {
    await Promise.all(this.#processes.splice(0).map((started) => started.kill()))
  }

  #launch(program: string, args: readonly string[]): SaltProcess {
    const started = new SaltProcess(join(this.venv, 'bin', program), ['-c', this.configDir, ...args], this.root)
    this.#processes.push(started)
    return started
  }
}
