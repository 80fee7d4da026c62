export interface Credentials {
  readonly username: string
  readonly password: string
}

export interface HttpProxy {
  /** As `http://host:port`. */
  readonly address: string
  readonly auth?: Credentials
  /** The names, in lower case, and the addresses of the hosts that are reached directly. */
  readonly bypassed: readonly string[]
}

/** Undefined if the host of `url` is reached directly. */
export function proxyFor({ hostname }: URL, proxy: HttpProxy | undefined): HttpProxy | undefined {
  const spellings = [hostname, hostname.replace(/^\[|\]$/g, '')]
  return proxy?.bypassed.some((host) => spellings.includes(host)) ? undefined : proxy
}

/** For another program. It holds the password, so it must not be one of that program's arguments. */
export function proxyUrl({ address, auth }: HttpProxy): string {
  if (auth === undefined) return address
  return address.replace('//', () => `//${encodeURIComponent(auth.username)}:${encodeURIComponent(auth.password)}@`)
}

export function basicAuthorization({ username, password }: Credentials): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`
}
