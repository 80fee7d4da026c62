from __future__ import annotations


class SaltException(Exception):
    def __init__(self, message: object = "") -> None:
        super().__init__(message)
        self.message = self.strerror = str(message)


class CommandExecutionError(SaltException):
    def __init__(self, message: object = "", info: object = None) -> None:
        super().__init__(f"{message}\n\n{info}" if info else message)
        self.error = self.strerror_without_changes = str(message)
        self.info = info


class SaltInvocationError(SaltException, TypeError): ...


class ArgumentValueError(CommandExecutionError): ...


class CheckError(CommandExecutionError): ...


class CommandNotFoundError(SaltException): ...


class FileLockError(SaltException): ...


class MinionError(SaltException): ...


class SaltClientError(SaltException): ...


class SaltConfigurationError(SaltException): ...


class SaltRenderError(SaltException): ...


class SaltRunnerError(SaltException): ...


class TimedProcTimeoutError(SaltException): ...
