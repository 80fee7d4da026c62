import { historyCases } from '../../support/history-cases.ts'

historyCases({ settings: async () => ({}), restore: (backup) => ['store.restore', backup] })
