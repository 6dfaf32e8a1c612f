"""Compiles a container's seccomp profile with libseccomp, as runc does, and writes it to standard output."""
import ctypes
import json
import sys

ALLOW, ERRNO = 0x7FFF0000, 0x00050000
OPERATORS = {"SCMP_CMP_GT": 6}


class Comparison(ctypes.Structure):
    _fields_ = [("arg", ctypes.c_uint), ("op", ctypes.c_int), ("a", ctypes.c_uint64), ("b", ctypes.c_uint64)]


profile = json.load(open(sys.argv[1]))
assert profile["defaultAction"] == "SCMP_ACT_ALLOW"
library = ctypes.CDLL("libseccomp.so.2")
library.seccomp_init.restype = ctypes.c_void_p
context = ctypes.c_void_p(library.seccomp_init(ALLOW))
for rule in profile["syscalls"]:
    assert rule["action"] == "SCMP_ACT_ERRNO"
    tests = [Comparison(each["index"], OPERATORS[each["op"]], each["value"], 0) for each in rule.get("args", [])]
    for name in rule["names"]:
        number = library.seccomp_syscall_resolve_name(name.encode())
        array = (Comparison * len(tests))(*tests)
        assert library.seccomp_rule_add_array(context, ERRNO | rule["errnoRet"], number, len(tests), array) == 0, name
assert library.seccomp_export_bpf(context, 1) == 0
