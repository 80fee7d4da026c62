/** The value under `key`, which `make` supplies the first time. */
export function remember<K, V>(
  map: Pick<Map<K, V>, 'has' | 'get'> & { set(key: K, value: V): unknown },
  key: K,
  make: () => V,
): V {
  if (!map.has(key)) map.set(key, make())
  return map.get(key) as V
}
