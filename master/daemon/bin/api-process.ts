// Serves HTTP for a master, whose main thread must never open a report or hash a password.

import { serveApi } from '../../api/server/server.ts'
import { serveMaster } from '../children/serve-master.ts'

serveMaster('a call through the API', serveApi)
