import type { Socket } from 'node:net'
import { BrineError, isSystemError } from '../../../shared/base/errors/brine-error.ts'
import type { MasterPaths } from '../../core/config.ts'
import type { Credentials, SignedIn } from '../protocol/messages.ts'
import { connectTo, MasterClient, MasterGone } from './client.ts'

/** A command's client as a user of `external_auth`, on the socket that anyone may connect to. */
export class SignedInClient extends MasterClient {
  static signIn(paths: MasterPaths, credentials: Credentials): Promise<SignedIn> {
    return new SignedInClient(paths, '').#askSocket('signIn', credentials)
  }

  constructor(
    paths: MasterPaths,
    private readonly token: string,
  ) {
    super(paths)
  }

  override get isRestricted(): boolean {
    return true
  }

  async signOut(): Promise<void> {
    await this.#askSocket('signOut', {})
  }

  protected override async connect(): Promise<{ socket: Socket; token: string }> {
    const path = this.paths.signInSocket
    try {
      return { socket: await connectTo(path), token: this.token }
    } catch (error) {
      if (error instanceof MasterGone)
        throw new MasterGone(`${error.message}, or its external_auth has neither ldap nor pam`, error.how)
      if (!isSystemError(error, 'EACCES')) throw error
      throw new BrineError('denied', `you cannot reach ${path}; the master's log says which folder is closed`)
    }
  }

  /** The socket answers these itself. They are not among the master's requests. */
  #askSocket<T>(type: 'signIn' | 'signOut', body: object): Promise<T> {
    return this.ask(type as never, body as never)
  }
}
