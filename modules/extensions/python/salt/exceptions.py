from __future__ import annotations


class SaltException(Exception):
    def __init__(self, message: object = "") -> None:
        super().__init__(message)
        self.message = self.strerror = str(message)

    def pack(self) -> dict[str, object]:
        return {"message": str(self), "args": self.args}


class CommandExecutionError(SaltException):
    def __init__(self, message: object = "", info: object = None) -> None:
        super().__init__(f"{message}\n\n{info}" if info else message)
        self.error = self.strerror_without_changes = str(message)
        self.info = info


class SaltInvocationError(SaltException, TypeError): ...


class ArgumentValueError(CommandExecutionError): ...


class CheckError(CommandExecutionError): ...


class CommandNotFoundError(SaltException): ...


class FileLockError(SaltException):
    def __init__(self, message: object = "", time_start: float | None = None) -> None:
        super().__init__(message)
        self.time_start = time_start


class MinionError(SaltException): ...


class SaltClientError(SaltException): ...


class SaltConfigurationError(SaltException): ...


class SaltRenderError(SaltException):
    def __init__(self, message: object = "", line_num: int | None = None, buf: str = "", **_details: object) -> None:
        super().__init__(f"{message}; line {line_num}" if line_num and buf else message)
        self.error, self.line_num, self.buffer = message, line_num, buf


class SaltRunnerError(SaltException): ...


class TimedProcTimeoutError(SaltException): ...


class SaltMasterError(SaltException): ...


class SaltNoMinionsFound(SaltException): ...


class SaltSyndicMasterError(SaltException): ...


class SaltMasterUnresolvableError(SaltException): ...


class MasterExit(SystemExit): ...


class AuthenticationError(SaltException): ...


class InvalidKeyError(SaltException, ValueError): ...


class LoaderError(SaltException): ...


class PublishError(SaltException): ...


class FileserverConfigError(SaltException): ...


class GitLockError(SaltException):
    def __init__(self, errno: int, message: object) -> None:
        super().__init__(message)
        self.errno = errno


class GitRemoteError(SaltException): ...


class PkgParseError(SaltException): ...


class SaltClientTimeout(SaltException):
    def __init__(self, message: object = "", jid: str | None = None) -> None:
        super().__init__(message)
        self.jid = jid


class SaltCacheError(SaltException): ...


class TimeoutError(SaltException): ...


class SaltReqTimeoutError(SaltException): ...


class EauthAuthenticationError(SaltException): ...


class TokenAuthenticationError(SaltException): ...


class SaltDeserializationError(SaltException): ...


class AuthorizationError(SaltException): ...


class SaltValidationError(SaltException): ...


class UnsupportedAlgorithm(SaltException): ...


class SaltDaemonNotRunning(SaltException): ...


class SaltWheelError(SaltException): ...


class SaltSystemExit(SystemExit):
    def __init__(self, code: int = 0, msg: str | None = None) -> None:
        super().__init__(msg or code)


class SaltCloudException(SaltException): ...


class SaltCloudSystemExit(SaltCloudException):
    def __init__(self, message: object, exit_code: int = 1) -> None:
        super().__init__(message)
        self.exit_code = exit_code


class SaltCloudConfigError(SaltCloudException): ...


class SaltCloudNotFound(SaltCloudException): ...


class SaltCloudExecutionTimeout(SaltCloudException): ...


class SaltCloudExecutionFailure(SaltCloudException): ...


class SaltCloudPasswordError(SaltCloudException): ...


class NotImplemented(SaltException): ...


class TemplateError(SaltException): ...


class InvalidConfigError(CommandExecutionError): ...


class InvalidEntityError(CommandExecutionError): ...


class VMwareSaltError(CommandExecutionError): ...


class VMwareRuntimeError(VMwareSaltError): ...


class VMwareConnectionError(VMwareSaltError): ...


class VMwareObjectRetrievalError(VMwareSaltError): ...


class VMwareObjectNotFoundError(VMwareSaltError): ...


class VMwareObjectExistsError(VMwareSaltError): ...


class VMwareMultipleObjectsError(VMwareObjectRetrievalError): ...


class VMwareNotFoundError(VMwareSaltError): ...


class VMwareApiError(VMwareSaltError): ...


class VMwareFileNotFoundError(VMwareApiError): ...


class VMwareSystemError(VMwareSaltError): ...


class VMwarePowerOnError(VMwareSaltError): ...


class VMwareVmRegisterError(VMwareSaltError): ...


class VMwareVmCreationError(VMwareSaltError): ...


class MissingSmb(SaltException): ...


class LoggingRuntimeError(RuntimeError): ...


class NxosError(SaltException): ...


class NxosCliError(NxosError): ...


class NxosClientError(NxosError): ...


class NxosRequestNotSupported(NxosError): ...


class CodePageError(CommandExecutionError): ...
