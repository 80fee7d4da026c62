from brine_clients.master import RunnerClient

Runner = RunnerClient

__all__ = ["Runner", "RunnerClient"]
