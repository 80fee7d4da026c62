from __future__ import annotations

import contextlib
import grp
import os
import pwd


def get_user() -> str:
    return pwd.getpwuid(os.getuid()).pw_name


def get_specific_user() -> str:
    user = get_user()
    return f"sudo_{os.environ['SUDO_USER']}" if user == "root" and "SUDO_USER" in os.environ else user


def get_uid(user: str | None = None) -> int | None:
    try:
        return os.geteuid() if user is None else pwd.getpwnam(user).pw_uid
    except KeyError:
        return None


def get_gid(group: str | None = None) -> int | None:
    try:
        return os.getegid() if group is None else grp.getgrnam(group).gr_gid
    except KeyError:
        return None


def get_default_group(user: str) -> str:
    return grp.getgrgid(pwd.getpwnam(user).pw_gid).gr_name


def get_group_dict(user: str, include_default: bool = True) -> dict[str, int]:
    try:
        default = pwd.getpwnam(user).pw_gid
    except KeyError:
        return {}
    groups = {}
    for gid in os.getgrouplist(user, default):
        with contextlib.suppress(KeyError):  # A group need not have a name.
            if include_default or gid != default:
                groups[grp.getgrgid(gid).gr_name] = gid
    return dict(sorted(groups.items()))


def get_group_list(user: str, include_default: bool = True) -> list[str]:
    return list(get_group_dict(user, include_default))


def get_gid_list(user: str, include_default: bool = True) -> list[int]:
    return sorted(set(get_group_dict(user, include_default).values()))
