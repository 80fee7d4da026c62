import { historyCases } from './history-cases.ts'

historyCases({ settings: async () => ({}), restore: (backup) => ['store.restore', backup] })
