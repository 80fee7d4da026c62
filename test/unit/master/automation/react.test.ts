import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { FailureLog } from '../../../../master/automation/failure-log.ts'
import { react } from '../../../../master/automation/reactor/react.ts'
import { MasterClient } from '../../../../master/control/client/client.ts'
import { loadMasterConfig } from '../../../../master/core/config.ts'
import { encodeValue } from '../../../../shared/data/values/codec.ts'
import { Dict } from '../../../../shared/data/values/dict.ts'
import { createLogger } from '../../../../shared/system/log/logger.ts'
import { scratch } from '../../../support/scratch.ts'

test('an event whose template finds the store away is kept for later, and one with a broken template is not', async () => {
  const folder = scratch()
  const file = join(folder, 'react.sls')
  const roots = { base: [folder] }
  writeFileSync(join(folder, 'master'), JSON.stringify({ root_dir: folder, file_roots: roots, pillar_roots: roots }))
  const config = loadMasterConfig(folder)
  const master = new MasterClient(config.paths)
  const caller = { config, master, log: createLogger('quiet', () => {}), depth: 0 }
  const failures = new FailureLog(caller)
  const recorded = vi.spyOn(failures, 'ofReaction').mockResolvedValue()
  const rule = { key: 'rule', pattern: '*', files: [file] }
  const event = { id: 'one', position: 1, firedAt: 0, depth: 0, tag: 'note', data: encodeValue(new Dict()) }
  function reactWith(template: string) {
    writeFileSync(file, template)
    return react(event, { rule, caller, failures, records: master, signal: new AbortController().signal })
  }

  await expect(reactWith("{% do salt['saltutil.runner']('jobs.active') %}")).rejects.toThrow('will be rendered again')
  expect(recorded).not.toHaveBeenCalled()
  expect(await reactWith('{{ missing.name }}')).toEqual([])
  expect(recorded).toHaveBeenCalledOnce()
})
