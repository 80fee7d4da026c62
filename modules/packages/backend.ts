import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import type { Value } from '../../shared/data/values/value.ts'
import { defineBackend } from '../api/backend.ts'
import type { Context } from '../api/context.ts'
import { openApt } from './apt/apt.ts'
import { openDnf } from './dnf/dnf.ts'
import type { PackageManager } from './system/manager.ts'
import { PackageReader } from './system/reader.ts'
import { PackageWriter } from './system/writer.ts'
import { openZypper } from './zypper/zypper.ts'

/** By the grain `os_family`, or by the name that the option `providers: {pkg: ...}` gives. */
const MANAGERS = new Map<Value, (context: Context) => PackageManager>([
  ['Debian', openApt],
  ['aptpkg', openApt],
  ['RedHat', openDnf],
  ['yumpkg', openDnf],
  ['Suse', openZypper],
  ['zypperpkg', openZypper],
  ['zypper', openZypper],
])

/** The system's own packages. */
export const packages = defineBackend((context) => {
  const providers = context.opts.get('providers')
  const choice =
    (providers instanceof Dict ? providers.get('pkg') : undefined) ?? context.grains.get('os_family') ?? null
  const manager = MANAGERS.get(choice)?.(context)
  if (manager === undefined)
    throw new BrineError(
      'unsupported',
      `Brine manages packages with apt, dnf and zypper, and has nothing for ${str(choice)}`,
    )
  const read = new PackageReader(manager)
  return {
    read,
    write: new PackageWriter(manager, read, () => context.forgetFacts()),
    forget: () => read.forgetIfChanged(),
  }
})
