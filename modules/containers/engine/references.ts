export const DOCKER_HUB = 'https://index.docker.io/v1/'
const HUB_NAMES = ['hub', 'docker.io', 'index.docker.io', 'registry-1.docker.io']

/** `tag` may be a digest. The engine would take none to mean every tag. */
export function splitReference(reference: string): { repository: string; tag: string } {
  const [name = '', digest] = reference.split('@')
  const [, repository = name, tag = 'latest'] = /^(.*):([^:/]+)$/.exec(name) ?? []
  return { repository, tag: digest ?? tag }
}

/** The registry that an image comes from, as `registryNamed` gives it. */
export function registryOf(reference: string): string {
  const [first = '', ...rest] = reference.split('/')
  return rest.length > 0 && /[.:]|^localhost$/.test(first) ? registryNamed(first) : DOCKER_HUB
}

/** One name for each registry, whether it was written as a host or a URL. */
export function registryNamed(written: string): string {
  const host = written.toLowerCase().replace(/^https?:\/\/|\/.*/g, '')
  return HUB_NAMES.includes(host) ? DOCKER_HUB : host
}
