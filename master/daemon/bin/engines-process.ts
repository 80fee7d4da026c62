// Keeps a master's engines running, each in a Python process of its own.

import { keepRunning, runEngine } from '../../../modules/extensions/engines.ts'
import { enginesOf } from '../../../shared/config/python-options.ts'
import { withRuntime } from '../../automation/orchestration/runtime.ts'
import { acting } from '../../automation/runner.ts'
import { RUNNER_ACCESS } from '../../automation/runners/call.ts'
import { serveMaster } from '../children/serve-master.ts'

serveMaster('an engine', (own) => {
  for (const engine of enginesOf(own.config.opts)) {
    const caller = acting(own)
    caller.secrets.addUnderKeys(engine.settings)
    const run = () => withRuntime(caller, RUNNER_ACCESS, ({ engines, context }) => runEngine(engine, engines, context))
    void keepRunning(engine, run, caller.log)
  }
})
