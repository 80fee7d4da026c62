import { vi } from 'vitest'
import type { System } from '../system/system.ts'

/** Makes a call while another process has a lock, and frees that once the call says that it waits. Throws if it fails. */
export async function callWhileLocked(system: System, lock: string, call: string) {
  // zypper's lock is the process id in the file.
  const holder = `import fcntl, os, signal; f = open("${lock}", "w"); print(os.getpid(), file=f, flush=True)
if not f.name.endswith(".pid"): fcntl.lockf(f, fcntl.LOCK_EX)
open("/tmp/held", "w"); signal.pause()`
  await system.sh(
    `rm -f /tmp/held /tmp/log; mkdir -p "$(dirname ${lock})"; systemd-run --collect --unit=holder python3 -c '${holder}'`,
  )
  await vi.waitFor(() => system.sh('test -e /tmp/held'), 60_000)
  const release = vi
    .waitFor(() => system.sh('grep "waiting for a lock" /tmp/log'), 60_000)
    .finally(() => system.sh('systemctl stop holder'))
  await Promise.all([system.sh(`brine-call --local ${call} 2>/tmp/log`), release])
}
