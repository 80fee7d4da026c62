#!/usr/bin/env node
import { Option } from 'commander'
import { parseCommandLine } from '../../../shared/cli/command-line.ts'
import { exitWhenWritten, runCommand } from '../../../shared/cli/exit.ts'
import { type OutputFlags, openPrinter, withOutputFlags } from '../../../shared/cli/printer.ts'
import { type CommonFlags, parseSeconds, program } from '../../../shared/cli/program.ts'
import { MINION_KINDS, type MinionKind } from '../../core/keys/key-text.ts'
import { ALL_STATES, DETAILS, LISTS } from '../../core/keys/listing.ts'
import type { KeyState } from '../../core/store.ts'
import { generateKeys, KeyActions } from '../key-actions.ts'
import { keyClient } from '../key-client.ts'
import { type JoinFlags, listTokens, printJoinCommand, revokeToken } from '../key-tokens.ts'
import { asOperator, withSignInFlags } from '../operator.ts'
import { parseCount } from '../rollout-flags.ts'

type Named =
  | 'list'
  | 'accept'
  | 'reject'
  | 'delete'
  | 'finger'
  | 'print'
  | 'genKeys'
  | 'genKeysDir'
  | 'preseed'
  | 'importSalt'
  | 'revokeToken'
type Switch =
  | `${'list' | 'accept' | 'reject' | 'delete' | 'finger' | 'print'}All`
  | `include${'All' | 'Accepted' | 'Rejected' | 'Denied'}`
  | 'listTokens'
  | 'replaceKeyPair'
  | 'yes'
type Flags = CommonFlags &
  OutputFlags &
  JoinFlags & { kind?: MinionKind } & Partial<Record<Named, string> & Record<Switch, boolean>>

const ACTIONS = [
  new Option('-l, --list <state>', 'list the keys in one state').choices([...LISTS.keys()]),
  new Option('-L, --list-all', 'list all keys; the default'),
  new Option('-a, --accept <ids>', 'accept pending keys, by id or wildcard'),
  new Option('-A, --accept-all', 'accept all pending keys'),
  new Option('-r, --reject <ids>', 'reject pending keys'),
  new Option('-R, --reject-all', 'reject all pending keys'),
  new Option('-d, --delete <ids>', 'delete keys, which cuts their minions off at once'),
  new Option('-D, --delete-all', 'delete all keys'),
  new Option('-f, --finger <ids>', "print fingerprints; master.pub and salt-master.pub are the master's"),
  new Option('-F, --finger-all', 'print all fingerprints'),
  new Option('-p, --print <ids>', 'print public keys'),
  new Option('-P, --print-all', 'print all public keys'),
  new Option('--gen-keys <id>', 'write a new key pair for a minion, as ID.key and ID.pub'),
  new Option('--preseed <file>', 'accept the key in ID.pub before its minion connects'),
  new Option('--import-salt <pki-dir>', "take over a Salt master's key pair and its minions' keys"),
  new Option('--join [ids]', 'print the command that enrols a new minion; with an id or wildcard, only such a one'),
  new Option('--list-tokens', 'list the join tokens that can still be used'),
  new Option('--revoke-token <name>', 'withdraw one of them'),
]

const examples = [
  'brine-key --join',
  "brine-key --join 'web*' --uses 20 --ttl 600",
  'brine-key -L',
  'brine-key -f web1',
  "brine-key -a 'web*'",
  'brine-key --import-salt /etc/salt/pki/master',
  'brine-key -l accepted --kind salt',
  'brine-key --gen-keys db1 && brine-key --preseed db1.pub',
]
const command = program(
  'brine-key',
  "Manage the minions' keys. It also works while the master is stopped.",
  examples,
  '--log-level <level>',
)
for (const action of ACTIONS)
  command.addOption(action.conflicts(ACTIONS.filter((other) => other !== action).map((other) => other.attributeName())))
withOutputFlags(
  command
    .option('--include-accepted', 'reject accepted keys too')
    .option('--include-rejected', 'accept rejected keys too')
    .option('--include-denied', "accept or reject denied keys too, in the place of the id's other key")
    .option('--include-all', 'both --include-accepted and --include-rejected')
    .addOption(new Option('--kind <kind>', 'only the keys of Brine minions, or of Salt minions').choices(MINION_KINDS))
    .option('--replace-key-pair', 'with --import-salt: replace a key pair that accepted Salt minions may trust')
    .option('--gen-keys-dir <dir>', 'where --gen-keys writes', '.')
    .option('--address <hosts>', 'with --join: where the minion finds the master, or masters between commas')
    .option('--ttl <seconds>', 'with --join: how long the token lasts; an hour unless given', parseSeconds)
    .option('--uses <count>', 'with --join: how many minions may use it; one unless given', parseCount)
    .addOption(new Option('-q, --quiet', 'print no keys').implies({ out: 'quiet' }))
    .option('-y, --yes', 'do not ask first'),
)
withSignInFlags(command, '--auth <back-end>')

function act(flags: Flags, actions: KeyActions): Promise<number> {
  const pendingAnd = (other: KeyState, included?: boolean): KeyState[] => [
    'pending',
    ...(included || flags.includeAll ? [other] : []),
    ...(flags.includeDenied ? ['denied' as const] : []),
  ]
  if (flags.accept !== undefined || flags.acceptAll)
    return actions.move(flags.accept, pendingAnd('rejected', flags.includeRejected), 'accepted')
  if (flags.reject !== undefined || flags.rejectAll)
    return actions.move(flags.reject, pendingAnd('accepted', flags.includeAccepted), 'rejected')
  if (flags.delete !== undefined || flags.deleteAll) return actions.move(flags.delete, ALL_STATES, 'deleted')
  if (flags.finger !== undefined || flags.fingerAll) return actions.show(flags.finger, DETAILS.fingerprint)
  if (flags.print !== undefined || flags.printAll) return actions.show(flags.print, DETAILS.contents)
  if (flags.preseed !== undefined) return actions.preseed(flags.preseed)
  return actions.list(LISTS.get(flags.list ?? 'all') ?? ALL_STATES)
}

void runCommand('brine-key', async () => {
  const flags = parseCommandLine(command).opts<Flags>()
  if (flags.genKeys !== undefined) return generateKeys(flags.genKeys, flags.genKeysDir ?? '.')
  const joining = flags.join !== undefined
  if (!joining && (flags.address ?? flags.ttl ?? flags.uses) !== undefined)
    return command.error('error: --address, --ttl and --uses need --join')
  const importing = flags.importSalt !== undefined
  if (flags.replaceKeyPair && !importing) return command.error('error: --replace-key-pair needs --import-salt')
  if (flags.kind !== undefined && (joining || importing || flags.preseed !== undefined))
    return command.error('error: --kind selects among the keys that the master has')
  return asOperator(command, {}, async (config, master) => {
    const ask = keyClient(
      config,
      master,
      joining || importing || flags.preseed !== undefined || flags.finger === 'master.pub',
    )
    if (flags.revokeToken !== undefined) return revokeToken(flags.revokeToken, ask)
    const opts = config.opts.copy().set('output', null)
    const printer = await openPrinter(flags, opts, flags.listTokens ? 'nested' : 'key')
    if (joining) return printJoinCommand(flags, config.options, ask, printer)
    if (flags.importSalt !== undefined)
      return (await import('../key-import.ts')).importSalt(flags.importSalt, flags, { opts, ask, printer })
    if (flags.listTokens) return listTokens(ask, printer)
    return act(flags, new KeyActions(ask, printer, flags))
  })
}).then(exitWhenWritten)
