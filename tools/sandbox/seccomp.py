"""The system calls that would lead out of the namespaces, as a seccomp filter in classic BPF.

A Unix socket is reached by its path, so a new network namespace does not cut it off.
"""

import errno
import socket
import struct

# By machine: its audit number, then the numbers of socket, socketpair and the key ring's calls.
MACHINES = {
    "x86_64": (0xC000003E, 41, 53, (248, 249, 250)),
    "aarch64": (0xC00000B7, 198, 199, (217, 218, 219)),
}
_IO_URING_SETUP = 425  # a ring can open sockets without a system call
_OTHER_ABI = 0x40000000  # x32 has the same audit number, and its own calls from here up
_NETLINK, _TYPE_MASK = 16, 0xF
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER, _MACHINE, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24
_ALLOW, _DENY = 0x7FFF0000, 0x00050000 | errno.EPERM

Instruction = tuple[int, int, int, int]  # code, steps to skip if true, and if false, value


def socket_filter(machine: str) -> bytes:
    audit, open_socket, open_pair, key_calls = MACHINES[machine]
    deny = (_RETURN, 0, 0, _DENY)
    program = [(_LOAD, 0, 0, _MACHINE), (_IF_EQUAL, 1, 0, audit), deny, (_LOAD, 0, 0, _NUMBER)]
    program += [(_IF_AT_LEAST, 0, 1, _OTHER_ABI), deny]
    for call in (_IO_URING_SETUP, *key_calls):
        program += [(_IF_EQUAL, 0, 1, call), deny]
    family = [(_LOAD, 0, 0, _FIRST_ARGUMENT)]
    program += _only(open_socket, family, (socket.AF_INET, socket.AF_INET6, _NETLINK))
    # Event loops need a pair of streams. One of a pair of datagram sockets could send to any path.
    kind = [(_LOAD, 0, 0, _SECOND_ARGUMENT), (_AND, 0, 0, _TYPE_MASK)]
    program += _only(open_pair, kind, (socket.SOCK_STREAM, socket.SOCK_SEQPACKET))
    program.append((_RETURN, 0, 0, _ALLOW))
    return b"".join(struct.pack("=HBBI", *instruction) for instruction in program)


def _only(call: int, load: list[Instruction], allowed: tuple[int, ...]) -> list[Instruction]:
    """Lets `call` through only if the value that `load` gets is one of `allowed`."""
    body = list(load)
    for value in allowed:
        body += [(_IF_EQUAL, 0, 1, value), (_RETURN, 0, 0, _ALLOW)]
    body.append((_RETURN, 0, 0, _DENY))
    return [(_IF_EQUAL, 0, len(body), call), *body]
