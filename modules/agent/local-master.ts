// For the minion that runs on a master's machine. It acts as an operator does there, through `brine-run`.

import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { BrineError, unlessSystemError } from '../../shared/base/errors/brine-error.ts'
import { defaulted, keywords, optional, required } from '../../shared/data/params/params.ts'
import { anything, dict, listOf, number, oneOrMore, text } from '../../shared/data/params/types.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import { encodeArguments } from '../../shared/protocol/job.ts'
import { realOfPayload } from '../../shared/protocol/payload.ts'
import { entryPoint } from '../../shared/system/process/entry-point.ts'
import { runProgram } from '../../shared/system/process/run-program.ts'
import { defineFunction } from '../api/function.ts'
import { which } from '../process/which.ts'

const ONLY_THERE =
  "It works on a minion that shares its configuration folder with a master, and with that master's rights."

/** The packages install master and minion apart, and npm together. */
function runCommand(): [string, ...string[]] | undefined {
  const beside = unlessSystemError(() => entryPoint('brine-run'), 'MODULE_NOT_FOUND')
  if (beside !== undefined) return [process.execPath, beside]
  const installed = which('brine-run')
  return installed === undefined ? undefined : [installed]
}

export const runner = defineFunction({
  name: 'saltutil.runner',
  summary: `Call a runner. ${ONLY_THERE}`,
  params: {
    name: required(text, 'The runner.'),
    arg: defaulted(listOf(anything), [], 'Its positional arguments.'),
    kwarg: defaulted(dict, new Dict(), 'Its keyword arguments.'),
    kwargs: keywords('More keyword arguments.'),
  },
  unsupported: ['full_return', 'jid'],
  examples: ['brine-call saltutil.runner manage.up'],
  effect: 'writes',
  async run({ name, arg, kwarg, kwargs }, context) {
    const { secrets, noteSecret } = context.environment
    const folder = str(context.opts.get('config_dir') ?? '')
    const command = runCommand()
    if (command === undefined || !['master', 'master.d'].some((file) => existsSync(join(folder, file))))
      throw new BrineError(
        'unsupported',
        `there is no master on this machine, with its configuration in ${folder}. From other minions, use publish.runner`,
      )
    const given = { positional: arg, named: kwarg.copy().update(kwargs) }
    const { status, stdout, stderr } = await runProgram([...command, '-c', folder, '--for-minion', '--', name], {
      stdin: encodeArguments(secrets?.markArguments(given) ?? given),
    })
    if (stdout.length === 0)
      throw new BrineError('failed', stderr.toString().trim() || `brine-run ended with ${status}`)
    if (status !== 0) context.fail()
    const real = realOfPayload(stdout)
    for (const secret of real.secrets) noteSecret?.(secret)
    return real.value
  },
})

export const cmd = defineFunction({
  name: 'saltutil.cmd',
  summary: `Run a function on minions, and give each one's \`ret\`, \`retcode\` and \`jid\`. ${ONLY_THERE}`,
  params: {
    tgt: required(oneOrMore(text), 'The minions.'),
    fun: required(text, 'The function.'),
    arg: defaulted(oneOrMore(anything), [], 'Its arguments.'),
    timeout: optional(number, 'Seconds to wait for a minion that is not connected.'),
    tgt_type: defaulted(text, 'glob', 'The kind of target.'),
    kwarg: defaulted(dict, new Dict(), 'Its keyword arguments.'),
    batch: optional(text, 'Run on this many minions at a time.'),
    subset: optional(text, 'Run on only this many of the minions.'),
  },
  unsupported: ['ret', 'ssh'],
  examples: ["brine-call saltutil.cmd 'web*' test.ping"],
  effect: 'writes',
  run: (args, context) =>
    context.invoke('saltutil.runner', ['salt.execute', [], Dict.of({ ...args, full_return: true })], new Dict()),
})
