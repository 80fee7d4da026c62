import { chown, mkdir, readdir } from 'node:fs/promises'
import { join } from 'node:path'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { runProgram } from '../../shared/system/process/run-program.ts'

/** Inside a sandbox, its own writable folder. Both sides see the same path, since trees print `opts.cachedir`. */
export const WORK = '/srv/work'

/** Inside a sandbox, files that stand in for what a tree needs and its repository lacks. */
export const STAND_INS = `${WORK}/stand-ins`

const NOBODY = 65534

interface Sandbox {
  /** Becomes `/srv`. */
  readonly folder: string
  /** Folders of this machine, by their name under `/srv`, where they are read-only. */
  readonly mounts: ReadonlyMap<string, string>
  /** Comes first on the PATH. */
  readonly programs: string
}

/** Runs with just enough privilege, in new namespaces, to mount. /run is hidden for the sockets of daemons in it. */
const SET_UP = `
set -e
folder=$1; shift
while [ "$1" != -- ]; do mount --bind -o ro "$2" "$folder/$1"; shift 2; done; shift
mount --rbind "$folder" /srv
mount -t tmpfs none /run
cd ${WORK}
exec unshare --map-user=${NOBODY} --map-group=${NOBODY} setpriv --no-new-privs -- "$@"`

/** Runs a program without root and without a network, or throws. Whatever it starts ends with it. */
export async function runSandboxed({ folder, mounts, programs }: Sandbox, argv: readonly string[]): Promise<void> {
  for (const name of [...mounts.keys(), 'work/tmp']) await mkdir(join(folder, name), { recursive: true })
  const asRoot = process.getuid?.() === 0
  if (asRoot) {
    for (const path of ['', ...(await readdir(folder, { recursive: true }))])
      await chown(join(folder, path), NOBODY, NOBODY)
  }
  const dropRoot = asRoot ? [`--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups'] : []
  const namespaces = ['--map-root-user', '--net', '--ipc', '--mount', '--pid', '--fork', '--kill-child', '--mount-proc']
  const setUp = ['sh', '-c', SET_UP, 'sandbox', folder, ...[...mounts].flat(), '--']
  const { status, stderr } = await runProgram(
    ['setpriv', ...dropRoot, '--pdeathsig=KILL', '--', 'unshare', ...namespaces, ...setUp, ...argv],
    { cwd: '/', env: environment(programs) },
  )
  if (status !== 0)
    throw new BrineError(
      'failed',
      `cannot run ${argv[0]} in a sandbox (status ${status}). It needs user namespaces, and everything must be ` +
        `readable by ${asRoot ? 'the user nobody' : 'you'}.\n${stderr.toString().trim().slice(-4000)}`,
    )
}

/** None of the caller's own variables, which may hold tokens. */
function environment(programs: string): NodeJS.ProcessEnv {
  return {
    PATH: `${programs}:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin`,
    HOME: WORK,
    TMPDIR: `${WORK}/tmp`,
    PYTHONPATH: `${STAND_INS}/python`,
    LANG: 'C.UTF-8',
    // Salt keeps some requisites in sets, whose order must be the same from run to run.
    PYTHONHASHSEED: '0',
  }
}
