// Serves HTTP for a master, whose main thread must never open a report or hash a password.
import { serveMaster } from '../../children/serve-master.ts'
import { serveApi } from '../server.ts'

serveMaster('a call through the API', serveApi)
