import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtemp, realpath } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { createInterface } from 'node:readline'
import { text } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'
import { afterAll, beforeAll } from 'vitest'
import { until } from '../../../scripts/fleet/processes.ts'
import { runProgram } from '../../../shared/system/process/run-program.ts'

const HERE = dirname(fileURLToPath(import.meta.url))
const PROJECT = join(HERE, '../../..')
const ENVIRONMENT = { PATH: '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin', HOME: '/root' }
/** The kernel is shared, and a process that enters from outside would keep the power to change it. */
const DROPPED_CAPABILITIES = '-sys_module,-sys_time,-sys_rawio'
const TYPESCRIPT_LOADER = '/opt/brine/node_modules/tsx/dist/loader.mjs'
export const IMAGE_BUILD_LIMIT_MS = 20 * 60_000
/** The Debian that a system runs unless its test asks for another. */
export const RELEASE = process.env.BRINE_HOST_RELEASE ?? 'bookworm'

/** A booted, disposable Debian with systemd, no network but loopback, and `brine-call` on its PATH. */
export class System {
  #init = ''
  #shutDown = async () => {}
  #resident: ((request: string) => Promise<unknown>) | undefined
  /** The folder on this machine that holds every file changed since boot. */
  changedFiles = ''

  constructor(private readonly release = RELEASE) {}

  /** `mounts` are further folders of this machine to show read-only, each at its own path. */
  async boot(mounts: string[] = []) {
    const modules = await realpath(join(PROJECT, 'node_modules'))
    await this.#start([`${PROJECT}:/opt/brine`, `${process.execPath}:/opt/node`, modules, ...mounts])
    await this.write(
      '/usr/local/bin/brine-call',
      '#!/bin/sh\nexec /opt/node /opt/brine/dist/brine-call.js "$@"\n',
      '755',
    )
    await this.write('/etc/brine/minion', 'id: throwaway\nfile_client: local\n')
    await this.sh('mkdir -p /srv/salt /srv/pillar')
  }

  /** As a machine is before Brine comes to it. The image has Debian's Node, for the npm states, so that is deleted. */
  async bootWithoutNode(mounts: string[]) {
    await this.#start(mounts)
    await this.sh('rm /usr/bin/{node,nodejs,npm} /usr/lib/*/libnode.so*')
  }

  /** Joins two systems by a virtual cable, of which this machine has neither end. */
  async connect(other: System, address: string, otherAddress: string) {
    const ends = ['eth0', 'netns', this.#init, 'type', 'veth', 'peer', 'name', 'eth0', 'netns', other.#init]
    succeeded('ip link add', decoded(await runProgram(['ip', 'link', 'add', 'name', ...ends])))
    await this.sh(`ip address add ${address} dev eth0; ip link set eth0 up`)
    await other.sh(`ip address add ${otherAddress} dev eth0; ip link set eth0 up`)
  }

  async #start(binds: string[]) {
    const builder = this.release === 'bookworm' ? 'build-image.sh' : 'build-newer-image.sh'
    const image = succeeded(builder, decoded(await runProgram([join(HERE, builder), this.release])))
    const scratch = await mkdtemp(join(dirname(image), 'copy-'))
    const child = spawn('unshare', [
      '--mount',
      join(HERE, 'boot.sh'),
      image,
      scratch,
      ...binds.map((bind) => `--bind-ro=${bind}`),
    ])
    const complaints = text(child.stderr)
    const exited = once(child, 'exit')
    this.#shutDown = async () => {
      child.stdin.end()
      await exited
    }
    const firstLine = await createInterface(child.stdout)[Symbol.asyncIterator]().next()
    if (firstLine.done) throw new Error(`the throwaway system did not boot:\n${await complaints}`)
    this.#init = firstLine.value
    this.changedFiles = join(scratch, 'upper')

    const isUp = async () => (await this.run(['systemctl', 'is-active', 'multi-user.target'])).status === 0
    await until('the boot to end', isUp)
  }

  shutDown() {
    return this.#shutDown()
  }

  /** Runs a program inside, as root. */
  async run(argv: string[], stdin?: string) {
    return decoded(await runProgram(['nsenter', ...this.#entering(), ...argv], { stdin, env: ENVIRONMENT }))
  }

  /** Gives a script's output without the final newline, and throws if any command in it fails. */
  async sh(script: string, stdin?: string) {
    return succeeded(script, await this.run(['bash', '--norc', '-euo', 'pipefail', '-c', script], stdin))
  }

  async write(path: string, contents: string, mode = '644') {
    const script = 'cat | install -D -m "$1" /dev/stdin "$2"'
    succeeded(`writing ${path}`, await this.run(['sh', '-c', script, 'sh', mode, path], contents))
  }

  /** Undefined if there is no such file. */
  async read(path: string) {
    const { status, stdout } = await this.run(['cat', path])
    return status === 0 ? stdout : undefined
  }

  /** What an execution function returns, through `brine-call`. Arguments are as on a command line. */
  async call(name: string, ...args: string[]) {
    const { stdout, stderr } = await this.run(['brine-call', '--local', '--out=json', name, ...args])
    if (!stdout.startsWith('{')) throw new Error(`${name} returned nothing:\n${stdout}${stderr}`)
    return JSON.parse(stdout).local
  }

  /** What `state.apply` returns for the text of an SLS file, from a process that stays for the next call. */
  applyResident(sls: string, test: boolean) {
    this.#resident ??= this.#startResident()
    return this.#resident(JSON.stringify({ sls, test }))
  }

  /** It ends with the system. */
  #startResident() {
    const node = ['/opt/node', '--import', TYPESCRIPT_LOADER, '/opt/brine/test/host/system/resident.ts']
    const child = spawn('nsenter', [...this.#entering(), ...node], { env: ENVIRONMENT })
    const complaints = text(child.stderr)
    const replies = createInterface(child.stdout)[Symbol.asyncIterator]()
    // If it has died, the missing reply says so.
    child.stdin.on('error', () => {})
    return async (request: string) => {
      child.stdin.write(`${request}\n`)
      const reply = await replies.next()
      if (reply.done) throw new Error(`the resident process ended:\n${await complaints}`)
      return JSON.parse(reply.value)
    }
  }

  #entering() {
    return ['--target', this.#init, '--all', 'setpriv', `--bounding-set=${DROPPED_CAPABILITIES}`]
  }
}

/** One system for all the tests of the enclosing file or `describe`. */
export function useSystem(mounts: string[] = [], release = RELEASE) {
  const system = new System(release)
  beforeAll(() => system.boot(mounts), IMAGE_BUILD_LIMIT_MS)
  afterAll(() => system.shutDown())
  return system
}

function decoded({ status, stdout, stderr }: { status: number; stdout: Buffer; stderr: Buffer }) {
  return { status, stdout: stdout.toString(), stderr: stderr.toString() }
}

function succeeded(what: string, { status, stdout, stderr }: ReturnType<typeof decoded>) {
  if (status !== 0) throw new Error(`${what} ended with status ${status}:\n${stdout}${stderr}`)
  return stdout.trimEnd()
}
