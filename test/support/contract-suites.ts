import { afterAll, afterEach, expect, type RunnerTask, type RunnerTestFile } from 'vitest'
import { builtInStates } from '../../states/catalog.ts'

/**
 * The file that takes each module's states through the contract. A state that is named in full is an exception to its
 * module. A file fails if it passes one of its states by, and test/unit/states/contract.test.ts fails if a state has no file.
 */
const SUITES = {
  'test/unit/states/functions/commands/cmd.test.ts': ['cmd'],
  'test/unit/states/functions/commands/http.test.ts': ['http'],
  'test/unit/states/functions/commands/settings.test.ts': ['environ', 'grains'],
  'test/unit/states/functions/control/agent.test.ts': ['beacon', 'loop', 'saltutil'],
  'test/unit/states/functions/control/contract.test.ts': ['event', 'module', 'schedule', 'test'],
  'test/unit/states/functions/files/archive.test.ts': ['archive'],
  'test/unit/states/functions/files/cached.test.ts': ['file.cached', 'file.not_cached'],
  'test/unit/states/functions/files/cases.test.ts': ['file', 'ini'],
  'test/unit/states/functions/files/together.test.ts': ['file.accumulated'],
  'test/programs/files/acl.test.ts': ['acl'],
  'test/programs/files/patch.test.ts': ['file.patch'],
  'test/programs/certificates/states.test.ts': ['x509'],
  'test/host/accounts/cron.test.ts': ['cron'],
  'test/host/accounts/git.test.ts': ['git'],
  'test/host/accounts/ssh.test.ts': ['ssh_auth', 'ssh_known_hosts'],
  'test/host/accounts/users.test.ts': ['group', 'user'],
  'test/host/containers/docker.test.ts': ['docker_*'],
  'test/host/databases/mysql.test.ts': ['mysql_*'],
  'test/host/databases/postgres.test.ts': ['postgres_*'],
  'test/host/packages/apt.test.ts': ['alternatives', 'debconf', 'pkgrepo'],
  'test/host/packages/dnf.test.ts': ['pkg.group_installed'],
  'test/host/packages/languages.test.ts': ['gem', 'npm', 'pip', 'virtualenv'],
  'test/host/packages/pkg.test.ts': ['pkg'],
  'test/host/services/servers.test.ts': ['apache_*', 'logrotate', 'supervisord'],
  'test/host/services/service.test.ts': ['service'],
  'test/host/settings/iptables.test.ts': ['iptables'],
  'test/host/settings/mounts.test.ts': ['mount'],
  'test/host/settings/security.test.ts': ['firewalld', 'nftables', 'selinux'],
  'test/host/storage/volumes.test.ts': ['blockdev', 'lvm'],
  'test/host/settings/settings.test.ts': ['alias', 'host', 'kmod', 'locale', 'sysctl', 'timezone'],
}

export function suiteOf(state: string): string | undefined {
  const [module] = state.split('.')
  const claiming = (name) => Object.keys(SUITES).find((file) => SUITES[file].includes(name))
  return claiming(state) ?? claiming(module) ?? claiming(module.replace(/_.*/, '_*'))
}

export async function declaredStates(): Promise<string[]> {
  const names = []
  for (const provider of builtInStates)
    for (const module of await provider.moduleNames())
      names.push(...(await provider.load(module)).map(({ name }) => name))
  return names
}

const checked = new Set<string>()
let current: RunnerTestFile | undefined

export function noteCase(state: string): void {
  checked.add(state)
}

/** False also where some tests were left out, as with `-t`. */
function hasPassed(task: RunnerTask): boolean {
  return task.type === 'suite' ? task.tasks.every(hasPassed) : task.result?.state === 'pass'
}

// Each test file has its own copy of this module, and so of these hooks.
afterEach(({ task }) => {
  current = task.file
})

afterAll(async () => {
  if (current === undefined || !Object.hasOwn(SUITES, current.name) || !hasPassed(current)) return
  const unchecked = (await declaredStates()).filter((state) => suiteOf(state) === current.name && !checked.has(state))
  expect(unchecked, 'states with no case in the contract').toEqual([])
})
