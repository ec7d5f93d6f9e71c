"""Finds the device to test. As a program, prints every platform and its default device as JSON."""

import ctypes
import json
import subprocess
import sys
from dataclasses import asdict, dataclass
from typing import Any

from suites import Refusal

CL_PLATFORM_NAME = 0x0902
CL_DEVICE_NAME, CL_DEVICE_VENDOR, CL_DRIVER_VERSION = 0x102B, 0x102C, 0x102D
CL_DEVICE_TYPE_DEFAULT = ctypes.c_uint64(1)


@dataclass(frozen=True)
class Device:
    platform_index: int
    platform: str
    name: str
    vendor: str
    driver: str


def find_device(platform: str) -> Device:
    """The default device of the platform with that name. A child asks, since the driver under test may crash."""
    try:
        child = subprocess.run([sys.executable, "-B", __file__], stdout=subprocess.PIPE, timeout=120, check=True)
    except subprocess.SubprocessError as error:
        raise Refusal(f"could not list the OpenCL platforms: {error}") from error
    devices = [Device(**fields) for fields in json.loads(child.stdout)]
    for device in devices:
        if device.platform == platform:
            return device
    found = ", ".join(repr(device.platform) for device in devices) or "none"
    raise Refusal(f"no platform called {platform!r} has a device (found: {found}); start this under `clast run --`")


def query(function: Any, handle: ctypes.c_void_p, name: int) -> str:
    text = ctypes.create_string_buffer(1024)
    function(handle, name, ctypes.c_size_t(len(text)), text, None)
    return text.value.decode()


def list_devices() -> list[Device]:
    cl = ctypes.CDLL("libOpenCL.so.1")
    handles, count = (ctypes.c_void_p * 64)(), ctypes.c_uint()
    cl.clGetPlatformIDs(len(handles), handles, ctypes.byref(count))
    devices = []
    for index, handle in enumerate(handles[: count.value]):
        platform, device = ctypes.c_void_p(handle), ctypes.c_void_p()
        if cl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, ctypes.byref(device), None) == 0:
            names = (
                query(cl.clGetDeviceInfo, device, n) for n in (CL_DEVICE_NAME, CL_DEVICE_VENDOR, CL_DRIVER_VERSION)
            )
            devices.append(Device(index, query(cl.clGetPlatformInfo, platform, CL_PLATFORM_NAME), *names))
    return devices


if __name__ == "__main__":
    print(json.dumps([asdict(device) for device in list_devices()]))
