import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { DEFAULT_CONFIG_DIRECTORY } from '../../shared/config/load.ts'
import { defineFunction } from '../api/function.ts'
import { runChecked, runTool } from '../process/run-tool.ts'
import { which } from '../process/which.ts'

const UNIT = 'brine-minion.service'

export const restart = defineFunction({
  name: 'minion.restart',
  summary: "Have systemd restart the minion's daemon. Jobs that are running go on, and report as usual.",
  params: {},
  unsupported: ['systemd', 'win_service', 'schedule_retry', 'retry_delay'],
  examples: ["brine '*' minion.restart"],
  effect: 'writes',
  async run(_args, { opts }) {
    // The package's service reads the default folder, and so is not the minion of any other.
    const isService =
      opts.get('config_dir') === DEFAULT_CONFIG_DIRECTORY &&
      which('systemctl') !== undefined &&
      (await runTool(['systemctl', 'is-enabled', '--quiet', UNIT])).status === 0
    if (!isService)
      throw new BrineError('unsupported', `this minion is not run by ${UNIT}, so nothing would start it again`)
    await runChecked(['systemctl', 'restart', UNIT])
    return {
      killed: null,
      restart: {},
      service_restart: { result: true },
      retcode: 0,
      comment: [`Using systemctl to restart ${UNIT}`],
    }
  },
})
