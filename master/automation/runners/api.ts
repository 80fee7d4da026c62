import { readFile } from 'node:fs/promises'
import { text as readText } from 'node:stream/consumers'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { bareLines, withoutByteOrderMark } from '../../../shared/base/text/lines.ts'
import { timestamp } from '../../../shared/base/text/words.ts'
import { positive } from '../../../shared/config/common-options.ts'
import { type Args, defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { ExternalAuth } from '../../control/access/external-auth.ts'
import { ApiUsers } from '../../control/users/api-users.ts'
import { ExternalTokens } from '../../control/users/external-tokens.ts'
import { generatePassword } from '../../control/users/passwords.ts'
import { type Token, tokenId } from '../../control/users/records.ts'
import { defineRunner, type RunnerCaller } from '../runner.ts'

const user = required(text, "The user's name.")
const PASSWORD_PARAMS = {
  user,
  password_file: optional(
    text,
    'A file whose first line is the password, or `-` for standard input. If left out, one is made up and printed.',
  ),
}

export const addUser = defineRunner({
  name: 'api.add_user',
  summary: 'Add a user of the API and the console. `external_auth` says what they may do.',
  params: PASSWORD_PARAMS,
  async run(args, context) {
    const result = await withPassword(args, (password) => new ApiUsers(context.master).addUser(args.user, password))
    warnIfPowerless(args.user, context)
    return result
  },
})

export const setPassword = defineRunner({
  name: 'api.set_password',
  summary: "Change a user's password, and revoke all their tokens.",
  params: PASSWORD_PARAMS,
  run: (args, { master }) => withPassword(args, (password) => new ApiUsers(master).setPassword(args.user, password)),
})

export const deleteUser = defineRunner({
  name: 'api.delete_user',
  summary: 'Delete a user, and revoke all their tokens.',
  params: { user },
  async run(args, { master }) {
    await new ApiUsers(master).deleteUser(args.user)
    return { deleted: args.user }
  },
})

export const listUsers = defineRunner({
  name: 'api.list_users',
  summary: 'List the users, with their permissions.',
  params: {},
  async run(_args, { master, config }) {
    const externalAuth = new ExternalAuth(config.options)
    const users = await new ApiUsers(master).users()
    return new Dict(
      users.map(({ name, createdAt }) => [
        name,
        Dict.of({
          created: timestamp(createdAt),
          perms: [...externalAuth.permissionsOf({ eauth: 'brine', name }).written],
        }),
      ]),
    )
  },
})

export const createToken = defineRunner({
  name: 'api.create_token',
  summary: "Make a token with a user's permissions, for a program. It is printed once, and cannot be had again.",
  params: {
    user,
    label: defaulted(text, '', 'What it is for.'),
    expire: optional(positive, 'Seconds that it lasts; until it is revoked, if left out.'),
  },
  async run({ user: name, label, expire }, context) {
    const users = new ApiUsers(context.master)
    const { secret, token } = await users.issueToken(await users.requireUser(name), label, expire && expire * 1000)
    warnIfPowerless(name, context)
    return Dict.of({ token: secret, id: tokenId(token) }).update(describe(token))
  },
})

export const listTokens = defineRunner({
  name: 'api.list_tokens',
  summary: 'List the tokens that hold, logins too, by id.',
  params: { user: optional(text, "Only this user's, such as `ada` or `ldap:ada`.") },
  async run({ user: name }, { master }) {
    const all = [...(await new ApiUsers(master).tokens()), ...(await new ExternalTokens(master).tokens())]
    const tokens = all.filter((token) => token.user === (name ?? token.user)).sort((a, b) => a.createdAt - b.createdAt)
    return new Dict(tokens.map((token) => [tokenId(token), describe(token)]))
  },
})

export const revokeToken = defineRunner({
  name: 'api.revoke_token',
  summary: 'Revoke a token. Streams that were opened with it end.',
  params: { id: required(text, 'Its id, from `api.list_tokens`.') },
  async run({ id }, { master }) {
    for (const kept of [new ApiUsers(master), new ExternalTokens(master)]) {
      const token = (await kept.tokens()).find((each) => tokenId(each) === id)
      if (token === undefined) continue
      await kept.revoke(token)
      return Dict.of({ revoked: id }).update(describe(token))
    }
    throw new BrineError('not_found', 'no token that holds has this id; see api.list_tokens')
  },
})

/** A password is never an argument, which other users could see in the list of processes. */
async function withPassword(
  { user: name, password_file: file }: Args<typeof PASSWORD_PARAMS>,
  store: (password: string) => Promise<void>,
): Promise<Dict> {
  const contents =
    file === undefined ? generatePassword() : await (file === '-' ? readText(process.stdin) : readFile(file, 'utf8'))
  const [password = ''] = bareLines(withoutByteOrderMark(contents))
  await store(password)
  return Dict.of({ user: name, password: file === undefined ? password : undefined })
}

function warnIfPowerless(name: string, { config: { options }, log }: RunnerCaller): void {
  if (options.api_port === undefined) log.warning('the API is off: set api_port, and restart the master')
  else if (new ExternalAuth(options).permissionsOf({ eauth: 'brine', name }).written.length === 0)
    log.warning(`${name} can do nothing until external_auth lists them under 'brine', and the master is restarted`)
}

function describe({ user: name, label, createdAt, expiresAt }: Token): Dict {
  return Dict.of({ user: name, label, created: timestamp(createdAt), expires: expiresAt && timestamp(expiresAt) })
}
