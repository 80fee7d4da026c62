export function slsNameOf(path: string): string {
  return path.replace(/(\/init)?\.sls$/, '').replaceAll('/', '.')
}

/** The dotted names of the SLS files among `paths`, sorted. */
export function slsNamesAmong(paths: readonly string[]): string[] {
  return [...new Set(paths.filter((path) => path.endsWith('.sls')).map(slsNameOf))].sort()
}
