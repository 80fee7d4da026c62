import { packages } from '../../../../modules/packages/backend.ts'
import { requestFor, TARGETS, TRANSACTION } from '../../../../modules/packages/params.ts'
import { describeRemoval, findRemovable } from '../../../../modules/packages/system/transaction.ts'
import { change, converged } from '../../../api/plan.ts'
import { defineRepeatingState } from '../../../api/state.ts'
import { NAME } from './params.ts'

function removal(word: 'removed' | 'purged', summary: string) {
  const purge = word === 'purged'
  return defineRepeatingState({
    name: `pkg.${word}`,
    summary,
    params: { ...NAME, ...TARGETS, ...TRANSACTION },
    examples: [`telnet: pkg.${word}`],

    async plan(args, probe) {
      const read = probe.read(packages)
      const find = () =>
        findRemovable(read, args.pkgs ?? [requestFor(args.name, args.version)], purge, args.ignore_epoch)
      const choices = await find()
      if (choices.length === 0)
        return converged(
          purge
            ? 'None of the targeted packages are installed or partially installed'
            : 'All specified packages are already absent',
        )
      const names = choices.map(({ name }) => name).sort()
      return change({
        comment: `The following packages will be ${word}: ${names.join(', ')}.`,
        changes: new Map(names.map((name) => [name, { new: word, old: '' }])),
        predict: async () => describeRemoval(read, await read.predictRemove(choices, purge, args), purge),
        async apply(host) {
          const transaction = await host.write(packages).remove(choices, purge, args)
          const changes = describeRemoval(read, transaction, purge)
          const left = (await find()).map(({ name }) => name)
          if (left.length === 0 && !transaction.error)
            return { changes, comment: `All targeted packages were ${word}.` }
          const reason = transaction.error?.message ?? `${left.join(', ')} stayed`
          return { changes, failed: true, comment: `Problem encountered removing package(s): ${reason}` }
        },
      })
    },
  })
}

export const removed = removal('removed', 'Keep packages uninstalled. With a version, only that version is removed.')
export const purged = removal('purged', 'Keep packages uninstalled, and their configuration files deleted.')
