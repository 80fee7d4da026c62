"""Asks PAM about one user, for a master.

Standard input has JSON with `service`, `user` and `password`. Without a password, only the account is checked. The
answer is JSON too: `user` is the account's own name, or null if it is refused; `fault` says why PAM could not decide.
"""

from __future__ import annotations

import ctypes
import json
import os
import pwd
import sys
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_uint, c_void_p

# From <security/_pam_types.h>.
SUCCESS = 0
BUFFER_ERROR = 5
CONVERSATION_ERROR = 19
PROMPT_ECHO_OFF = 1
PROMPT_ECHO_ON = 2
ITEM_USER = 2
ITEM_FAIL_DELAY = 10
SILENT = 0x8000
DISALLOW_NULL_AUTHTOK = 0x1
# OPEN_ERR, SYMBOL_ERR, SERVICE_ERR, SYSTEM_ERR, BUF_ERR, AUTHINFO_UNAVAIL, ABORT and MODULE_UNKNOWN.
FAULTS = {1, 2, 3, 4, 5, 9, 26, 28}


class Message(ctypes.Structure):
    _fields_ = (("style", c_int), ("text", c_char_p))


class Response(ctypes.Structure):
    _fields_ = (("text", c_void_p), ("code", c_int))


Converse = ctypes.CFUNCTYPE(c_int, c_int, POINTER(POINTER(Message)), POINTER(c_void_p), c_void_p)
Delay = ctypes.CFUNCTYPE(None, c_int, c_uint, c_void_p)


class Conversation(ctypes.Structure):
    _fields_ = (("converse", Converse), ("data", c_void_p))


libc = ctypes.CDLL(None)
libc.calloc.argtypes = (c_size_t, c_size_t)
libc.calloc.restype = c_void_p
libc.strdup.argtypes = (c_char_p,)
libc.strdup.restype = c_void_p
pam = ctypes.CDLL("libpam.so.0", ctypes.RTLD_GLOBAL)
pam.pam_strerror.restype = c_char_p


def answering(user: bytes, password: bytes | None) -> Conversation:
    """Answers a hidden prompt with the password and a visible one with the name. PAM frees the answers."""

    def converse(
        count: int,
        messages: ctypes._Pointer[ctypes._Pointer[Message]],
        result: ctypes._Pointer[c_void_p],
        _data: int | None,
    ) -> int:
        styles = [messages[index].contents.style for index in range(count)]
        if password is None and PROMPT_ECHO_OFF in styles:
            return CONVERSATION_ERROR
        address = libc.calloc(count, ctypes.sizeof(Response))
        if address is None:
            return BUFFER_ERROR
        responses = ctypes.cast(address, POINTER(Response))
        for index, style in enumerate(styles):
            if style in (PROMPT_ECHO_OFF, PROMPT_ECHO_ON):
                responses[index].text = libc.strdup(password if style == PROMPT_ECHO_OFF else user)
        result[0] = address
        return SUCCESS

    return Conversation(Converse(converse), None)


def check(service: str, user: str, password: str | None) -> dict[str, str | None]:
    conversation = answering(user.encode(), None if password is None else password.encode(errors="replace"))
    handle = c_void_p()
    status = pam.pam_start(service.encode(), user.encode(), byref(conversation), byref(handle))
    if status != SUCCESS:
        return {"fault": pam.pam_strerror(handle, status).decode(errors="replace")}
    try:
        # The master limits wrong passwords itself, and checks one at a time: a delay would hold up everybody else.
        no_delay = Delay(lambda *_: None)
        pam.pam_set_item(handle, ITEM_FAIL_DELAY, no_delay)
        if password is not None:
            status = pam.pam_authenticate(handle, SILENT | DISALLOW_NULL_AUTHTOK)
        if status == SUCCESS:
            status = pam.pam_acct_mgmt(handle, SILENT | DISALLOW_NULL_AUTHTOK)
        if status in FAULTS:
            return {"fault": pam.pam_strerror(handle, status).decode(errors="replace")}
        if status != SUCCESS:
            return {"user": None}
        # A module may have mapped the name to another.
        mapped = c_char_p()
        pam.pam_get_item(handle, ITEM_USER, byref(mapped))
        return {"user": own_name(user if mapped.value is None else mapped.value.decode())}
    finally:
        pam.pam_end(handle, status)


def own_name(user: str) -> str:
    """A name service that ignores case knows one account under many spellings."""
    try:
        return pwd.getpwnam(user).pw_name
    except KeyError:
        return user


def main() -> None:
    question = json.load(sys.stdin.buffer)
    with os.fdopen(os.dup(1), "w") as answer:
        # Whatever a module prints must not mix with the answer.
        os.dup2(2, 1)
        json.dump(check(question["service"], question["user"], question.get("password")), answer)


if __name__ == "__main__":
    main()
