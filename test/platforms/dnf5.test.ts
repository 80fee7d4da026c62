import { beforeAll, expect, test } from 'vitest'
import { dnf } from '../host/packages/repository.ts'
import { applySls } from '../host/system/states.ts'
import { useSystem } from '../host/system/system.ts'

const system = useSystem()

beforeAll(async () => {
  await dnf.setUp(system)
  await dnf.publish(system, { name: 'alpha', version: '1-1' }, { name: 'alpha', version: '2-1', depends: 'nothing' })
  expect(await system.sh('dnf --version')).toContain('dnf5')
})

// dnf 5.4 waits by itself. Earlier releases give up with this message, which a script gives here on the first try.
test("tries again after meeting another program's transaction", async () => {
  const script = `#!/bin/sh
    case " $* " in *" -y "*" install "*)
      mkdir /tmp/tried && echo 'Transaction failed: Failed to obtain rpm transaction lock. Another transaction is in progress.' >&2 && exit 1
    esac
    exec /usr/bin/dnf5 "$@"`
  await system.write('/usr/local/lib/dnf5', script, '755')
  await system.sh('ln -s /usr/local/lib/dnf5 /usr/local/bin/dnf')
  expect(await system.call('pkg.install', 'alpha', 'version=1-1')).toEqual({ alpha: { old: '', new: '1-1' } })
  await system.sh('rmdir /tmp/tried; rm /usr/local/bin/dnf')
})

test('an upgrade that cannot be resolved is not taken for none', async () => {
  const { all } = await applySls(system, 'all: {pkg.uptodate: [setopt: best=1]}')
  expect([all.result, all.comment]).toEqual([false, expect.stringContaining('nothing provides nothing')])
})

test('works with no repository at all', async () => {
  await system.sh('rm /etc/yum.repos.d/*')
  const { all, alpha } = await applySls(system, 'all: {pkg.uptodate: [refresh: true]}\nalpha: pkg.removed')
  expect([all.result, alpha.changes], all.comment + alpha.comment).toEqual([true, { alpha: { old: '1-1', new: '' } }])
})
