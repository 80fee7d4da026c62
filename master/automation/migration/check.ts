import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { EXTENSION_KINDS } from '../../../modules/api/agent.ts'
import { syncExtensions } from '../../../modules/extensions/sync/sync.ts'
import { mirrorExtensions, watchedCode } from '../../../modules/pillar/compile/tree-extensions.ts'
import { readPillarSettings } from '../../../modules/pillar/settings.ts'
import { appendTo } from '../../../shared/base/collections/append-to.ts'
import { RootsSource } from '../../../shared/system/files/roots.ts'
import { roleOf, topsAmong } from '../../../states/lint/file-roles.ts'
import type { RunnerContext } from '../runner.ts'
import { Automation } from './check-automation.ts'
import { checkConfiguration } from './check-config.ts'
import { checkEngines } from './check-engines.ts'
import { checkHighstate, checkSystem, minionOpts } from './check-minion.ts'
import { checkPillar } from './check-pillar.ts'
import { checkPython } from './check-python.ts'
import { checkSdbUrls } from './check-sdb.ts'
import { Gaps } from './gaps.ts'
import { readInstallation } from './installation.ts'
import { existingRoots, openTrees } from './open-trees.ts'
import { SaltSupply, trustedSaltPython } from './salt-supply.ts'
import { checkBuiltIn, dryContext, gapOf, type Setting } from './setting.ts'
import { type PythonFile, TreeCode } from './tree-code.ts'
import { TreeIndex } from './tree-index.ts'
import { judge, type Verdict } from './verdict.ts'

const ON_MASTER = { name: 'master', kinds: ['modules', 'states', 'pillar', 'runners', 'engines', 'utils'] } as const

/** Finds all that stands between a Salt installation and Brine. It writes only to a temporary folder of its own. */
export async function checkInstallation(
  folder: string,
  saltPython: string | boolean | undefined,
  caller: RunnerContext,
): Promise<Verdict> {
  const scratch = await mkdtemp(join(tmpdir(), 'brine-check-'))
  try {
    const installation = await readInstallation(resolve(folder), scratch)
    const settings = readPillarSettings(installation.server.opts)
    const gaps = new Gaps()
    const { files, isWhole } = await openTrees(installation, gaps)
    const python = saltPython ?? trustedSaltPython(installation.server) ?? caller.config.opts.get('salt_python') ?? true
    const supply = new SaltSupply(python, scratch, files)
    const { pins } = await files.revision()
    const synced = join(scratch, 'minions')
    await syncExtensions(files, synced, EXTENSION_KINDS)
    const pythons = ['python3', ...(supply.python === undefined ? [] : [supply.python])]
    const code = {
      minions: await TreeCode.read(
        synced,
        EXTENSION_KINDS,
        pythons,
        installation.master ? undefined : installation.server.opts,
      ),
      master: await TreeCode.read(
        await mirrorExtensions(settings, watchedCode(pins), ON_MASTER),
        ON_MASTER.kinds,
        pythons,
        installation.server.opts,
      ),
    }
    const [states, pillar] = [
      new TreeIndex(files, scratch),
      new TreeIndex(new RootsSource(existingRoots(settings.pillar_roots)), scratch),
    ]
    const setting: Setting = { installation, states, pillar, code, scratch, gaps }

    checkConfiguration(setting)
    await checkSdbUrls(setting)
    const users = new Map<PythonFile, string[]>()
    for (const minion of isWhole ? installation.minions : []) {
      const opts = minionOpts(minion, installation)
      const checked = await checkPillar(minion, opts, pins, setting)
      for (const module of checked.used) appendTo(users, module, minion.id)
      if (!checkSystem(minion, setting)) continue
      const grainsModules = code.minions.files.filter(({ kind }) => kind === 'grains')
      for (const module of [...grainsModules, ...(await checkHighstate(minion, opts, checked, setting))])
        appendTo(users, module, minion.id)
    }

    for (const [module, ids] of checkEngines(setting)) users.set(module, ids)

    const automation = new Automation(setting, caller)
    await automation.checkConfigured()
    await checkTexts(automation, setting)
    const everyone = installation.minions.map(({ id }) => id)
    const usersOnMaster = (module: PythonFile) => {
      if (module.kind === 'pillar' && settings.externalSources.some(({ name }) => module.names.includes(name)))
        return everyone
      return users.get(module) ?? (automation.used.has(module) ? [] : undefined)
    }
    await checkPython(
      { side: 'minions', code: code.minions, usersOf: (module) => users.get(module) },
      supply.python,
      setting,
    )
    const side = installation.master === undefined ? 'minions' : 'master'
    await checkPython({ side, code: code.master, usersOf: usersOnMaster }, supply.python, setting)
    return await judge(setting.gaps.all(), installation, supply).finally(() => supply.close())
  } finally {
    await rm(scratch, { recursive: true, force: true })
  }
}

/** Every file of both trees, for what no known minion comes upon: other branches, and what is only applied by hand. */
async function checkTexts(automation: Automation, setting: Setting): Promise<void> {
  const { installation, states, pillar, code, gaps } = setting
  const onMinions = dryContext(setting, code.minions, { opts: minionOpts({ id: '' }, installation) })
  const files = await states.all()
  const tops = topsAmong(files.map(({ path }) => path))
  for (const file of files) {
    const role = file.path.endsWith('.sls') ? roleOf(file, tops) : 'states'
    if (role === 'orchestration') await automation.checkFile(file, installation.master ? 'fault' : 'unreached')
    if (role === 'reactor') await automation.checkFile(file, 'unreached')
    for (const mention of role === 'states' ? file.mentions : [])
      for (const finding of await checkBuiltIn(mention, file.path, onMinions))
        gaps.add({ side: 'minions', weight: 'unreached', ...gapOf(finding, file.file) })
  }
  for (const file of await pillar.all()) {
    const mentions = file.mentions.filter(({ kind }) => kind === 'function' || kind === 'renderer')
    await automation.checkFile({ ...file, mentions }, 'unreached')
  }
}
