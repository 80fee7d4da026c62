import { describe, onTestFinished } from 'vitest'
import { openRedisStore } from '../../master/store/redis/redis-store.ts'
import { storeContract } from '../master/store/contract.ts'
import { settingsOf, startRedis } from '../support/redis.ts'

describe('as any store', () =>
  storeContract(async (options) => {
    const store = await openRedisStore(settingsOf((await startRedis()).settings), options)
    onTestFinished(() => store.close())
    return store
  }))
