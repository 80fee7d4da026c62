import { type Identity, identityVariables, loginVariables } from '../process/identity.ts'
import type { CommandArgs } from './params.ts'

/** LANG and LC_ALL are left as they are, as in Salt. */
const C_LOCALE = Object.fromEntries(
  'CTYPE NUMERIC TIME COLLATE MONETARY MESSAGES PAPER NAME ADDRESS TELEPHONE MEASUREMENT IDENTIFICATION'
    .split(' ')
    .map((category) => [`LC_${category}`, 'C'])
    .concat([['LANGUAGE', 'C']]),
)

export async function commandEnvironment(
  args: CommandArgs,
  identity: Identity | undefined,
  shell: string,
): Promise<NodeJS.ProcessEnv> {
  const env: NodeJS.ProcessEnv = {
    ...(args.clean_env ? {} : process.env),
    ...(args.reset_system_locale ? C_LOCALE : {}),
    ...(identity && { ...(await loginVariables(identity, shell)), ...identityVariables(identity) }),
    ...Object.fromEntries(args.env ?? []),
  }
  if (args.prepend_path) env.PATH = [args.prepend_path, env.PATH].filter(Boolean).join(':')
  return env
}
