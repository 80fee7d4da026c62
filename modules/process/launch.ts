import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { type Identity, isCurrent } from './identity.ts'
import { findProgram, which } from './which.ts'

export type Argv = readonly [string, ...string[]]

export interface Launch {
  readonly argv: Argv
  readonly env: NodeJS.ProcessEnv
  readonly cwd?: string
}

/** What Node's `spawn` cannot arrange by itself. */
interface Conditions {
  readonly identity?: Identity
  readonly umask?: number
  /** A folder to make the root of the file system. */
  readonly root?: string
}

const SHELL_NAME = /^[A-Za-z_]\w*$/
const CARRIED = 'BRINE_CARRIED_'

/**
 * Puts the small programs that set up `conditions` in front of a program. Each replaces itself with the next, so the
 * process id and exit status are the program's own. The arguments never become shell text.
 */
export function prepareLaunch(launch: Launch, { identity, umask, root }: Conditions): Launch {
  refuseNul(launch)
  const program = root === undefined ? locate(launch) : launch.argv[0]
  const privileged = privilegedPrefix(identity, root)
  const steps = umask === undefined ? [] : [`umask ${umask.toString(8)}`]
  if (privileged === undefined && steps.length === 0) return launch
  const command = [program, ...launch.argv.slice(1)]
  const shell = (setup: string[]): Argv => ['/bin/sh', '-c', [...setup, 'exec "$@"'].join('\n'), 'sh', ...command]
  if (privileged === undefined) return { ...launch, argv: shell(steps) }
  const { env, restore } = carry(launch.env)
  return { cwd: launch.cwd, env, argv: [...privileged, ...shell([...restore, ...steps])] }
}

function refuseNul({ argv, env }: Launch): void {
  if ([...argv, ...Object.entries(env).flat()].some((word) => word?.includes('\0')))
    throw new BrineError('invalid', 'a command and its environment cannot hold a NUL character')
}

function locate({ argv: [program], env, cwd }: Launch): string {
  const path = findProgram(program, (env.PATH ?? '/usr/bin:/bin').split(':'), cwd)
  if (path === undefined) throw new BrineError('not_found', `cannot run '${program}': no such program`)
  return program.startsWith('-') ? path : program
}

/** `spawn` can change user, but it drops the user's supplementary groups. */
function privilegedPrefix(identity: Identity | undefined, root: string | undefined): Argv | undefined {
  const other = identity === undefined || isCurrent(identity) ? undefined : identity
  if (root !== undefined)
    return [needed('chroot', 'coreutils'), ...(other ? [`--userspec=${other.uid}:${other.gid}`] : []), '--', root]
  return (
    other && [needed('setpriv', 'util-linux'), `--reuid=${other.uid}`, `--regid=${other.gid}`, '--init-groups', '--']
  )
}

function needed(program: string, source: string): string {
  const path = which(program)
  if (path === undefined) throw new BrineError('unavailable', `this needs the program '${program}', from ${source}`)
  return path
}

/**
 * Variables may come from the user's own profile, and one such as LD_PRELOAD must not act on the programs that still
 * run as root. So they travel under other names, and get their own back once privileges are gone.
 */
function carry(variables: NodeJS.ProcessEnv): { env: NodeJS.ProcessEnv; restore: string[] } {
  const names = Object.keys(variables).filter((name) => SHELL_NAME.test(name) && variables[name] !== undefined)
  return {
    env: Object.fromEntries(names.map((name) => [CARRIED + name, variables[name]])),
    restore: names.map((name) => `command export ${name}="$${CARRIED}${name}" 2>/dev/null; unset ${CARRIED}${name}`),
  }
}
