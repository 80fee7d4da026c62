import { serveParent } from '../../../../shared/system/process/worker-thread.ts'
import { listEnvironment } from '../git-listing.ts'

serveParent(listEnvironment)
