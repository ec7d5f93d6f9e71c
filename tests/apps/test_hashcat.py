"""hashcat recovers words whose hashes are made here, with its self-tests on and without --force."""

import ctypes
import hashlib
import hmac

import pytest

WORD = b"sandstone42"


def crypt(setting):
    function = ctypes.CDLL("libcrypt.so.1").crypt
    function.restype = ctypes.c_char_p
    return function(WORD, setting).decode()


def ntlm():
    return crypt(b"$3$").removeprefix("$3$$")


def wpa():
    network, access_point, station = b"quarry", bytes.fromhex("020000000001"), bytes.fromhex("020000000002")
    key = hashlib.pbkdf2_hmac("sha1", WORD, network, 4096, 32)
    identifier = hmac.digest(key, b"PMK Name" + access_point + station, "sha1")[:16]
    return "*".join(["WPA", "01", *(part.hex() for part in (identifier, access_point, station, network)), "", "", ""])


# hashcat's mode, and the hash.
HASHES = {
    "md5": (0, lambda: hashlib.md5(WORD).hexdigest()),
    "sha256": (1400, lambda: hashlib.sha256(WORD).hexdigest()),
    "ntlm": (1000, ntlm),
    "bcrypt": (3200, lambda: crypt(b"$2b$04$" + b"." * 22)),
    "sha512crypt": (1800, lambda: crypt(b"$6$rounds=1000$pebble")),
    "wpa": (22000, wpa),
}
# bcrypt and WPA have only pure kernels.
CASES = [(name, kernel) for name in HASHES for kernel in ("pure", "optimised")[: 1 if name in ("bcrypt", "wpa") else 2]]


def recover(home, name, *options):
    mode, make = HASHES[name]
    found = home.path / "found"
    found.unlink(missing_ok=True)
    only_opencl = ["--backend-ignore-cuda", "--backend-ignore-hip", "-D1,2"]
    run = home.run(
        "hashcat", *only_opencl, "--potfile-disable", "-o", found, "--outfile-format=2", f"-m{mode}", make(), *options
    )
    assert found.read_bytes() == WORD + b"\n"
    assert "self-test failed" not in run.output
    return run


@pytest.mark.parametrize(("name", "kernel"), CASES)
def test_a_word_list(home, name, kernel):
    (home.path / "words").write_text("".join(f"sandstone{n}\n" for n in range(100)))
    recover(home, name, "words", *(["-O"] if kernel == "optimised" else []))


def test_a_mask_twice_the_second_time_from_cached_binaries(home):
    attack = ["-a3", "-O", "?l?lndstone?d?d"]
    assert recover(home, "md5", *attack).calls["clCreateProgramWithSource"] > 0
    assert recover(home, "md5", *attack).calls["clCreateProgramWithSource"] == 0
