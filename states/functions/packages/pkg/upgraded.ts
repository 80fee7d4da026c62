import { fileSources } from '../../../../modules/files/sources/backend.ts'
import { packages } from '../../../../modules/packages/backend.ts'
import { debconf } from '../../../../modules/packages/debconf/backend.ts'
import {
  CACHE_VALID_TIME,
  INSTALLATION,
  TARGETS,
  TRANSACTION,
  WINDOWS_ONLY,
} from '../../../../modules/packages/params.ts'
import { sourceText } from '../../../../modules/packages/sources.ts'
import { holdsToLift } from '../../../../modules/packages/system/holds.ts'
import type { VersionChanges } from '../../../../modules/packages/system/transaction.ts'
import { defaulted, optional, required } from '../../../../shared/data/params/params.ts'
import { flag, oneOrMore, text } from '../../../../shared/data/params/types.ts'
import { change, converged } from '../../../api/plan.ts'
import { defineRepeatingState, defineState } from '../../../api/state.ts'
import { LOOKUP, NAME } from './params.ts'

export const latest = defineRepeatingState({
  name: 'pkg.latest',
  summary: 'Keep packages installed at their newest versions. A dry run goes by the index as it is.',
  params: {
    ...NAME,
    pkgs: TARGETS.pkgs,
    ...LOOKUP,
    ...INSTALLATION,
    watch_flags: optional(flag, 'Has no effect.'),
    ...WINDOWS_ONLY,
  },
  unsupported: ['sources'],
  examples: ['openssl: pkg.latest'],

  async prepare(args, host) {
    await host.write(packages).refresh(args)
  },

  async plan(args, probe) {
    const read = probe.read(packages)
    const names: string[] = []
    for (const { name } of args.pkgs ?? [args])
      names.push(args.resolve_capabilities ? await read.resolveCapability(name, args) : name)
    const newer = await read.newerVersions(names, args)
    const expected: VersionChanges = new Map()
    for (const name of names) {
      const old = (await read.versionsOf(name)).join()
      // One that the index lacks may yet appear in a refreshed one.
      if (old === '' ? !args.only_upgrade : newer.has(name))
        expected.set(name, { old, new: newer.get(name) ?? 'installed' })
    }
    if (expected.size === 0)
      return converged(
        names.length === 1 ? `Package ${names} is already up-to-date` : `All ${names.length} packages are up-to-date.`,
      )

    const targets = [...expected.keys()].sort()
    const requests = targets.map((name) => ({ name, version: newer.get(name) }))
    return change({
      comment: `The following packages would be installed/upgraded: ${targets.join(', ')}`,
      changes: expected,
      predict: async () => read.predictInstall(requests, await holdsToLift(read, requests, args.update_holds), args),
      async apply(host) {
        const unknown = targets.filter((name) => !newer.has(name))
        if (unknown.length > 0)
          return {
            failed: true,
            changes: {},
            comment: unknown.map((name) => `No information found for '${name}'.`).join(' '),
          }
        if (args.debconf)
          await host.write(debconf).load(await sourceText(probe.read(fileSources), args.debconf, probe.origin))
        const { changes, error } = await host.write(packages).install(requests, args)
        const comment = error
          ? `An error was encountered while installing package(s): ${error.message}`
          : `The following packages were successfully installed/upgraded: ${targets.join(', ')}`
        return { changes, comment, failed: error !== undefined }
      },
    })
  },
})

export const uptodate = defineState({
  name: 'pkg.uptodate',
  summary: 'Keep every installed package at its newest version. A dry run goes by the index as it is.',
  params: {
    name: required(text, 'A label for the result.'),
    refresh: defaulted(flag, false, 'Refresh the index first.'),
    pkgs: optional(oneOrMore(text), 'Upgrade only these.'),
    dist_upgrade: defaulted(
      flag,
      false,
      'With apt, also make upgrades that add or remove packages. With zypper, upgrade the distribution.',
    ),
    ...CACHE_VALID_TIME,
    ...TRANSACTION,
  },
  unsupported: ['resolve_capabilities'],

  async prepare(args, host) {
    await host.write(packages).refresh(args)
  },

  async plan(args, probe) {
    const read = probe.read(packages)
    const expected = await read.predictUpgrade(args.pkgs, args)
    const named = args.pkgs?.filter((name) => expected.get(read.normalizeName(name))?.old)
    if (expected.size === 0 || named?.length === 0) return converged('System is already up-to-date')
    return change({
      comment: 'System update will be performed',
      changes: expected,
      async apply(host) {
        const { changes, error } = await host.write(packages).upgrade(named, args)
        const comment = error ? `Problem encountered upgrading packages: ${error.message}` : 'Upgrade ran successfully'
        return { changes, comment, failed: error !== undefined }
      },
    })
  },
})
