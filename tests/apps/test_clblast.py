"""CLBlast's own tests, which compare every precision that the device has with the CPU's BLAS."""

import re

import pytest

LEVELS = """
amax asum axpy copy dot dotc dotu nrm2 scal swap
gbmv gemv ger gerc geru hbmv hemv her her2 hpmv hpr hpr2 sbmv spmv spr spr2 symv syr syr2 tbmv tpmv trmv trsv
gemm hemm her2k herk symm syr2k syrk trmm trsm
"""


@pytest.mark.parametrize("routine", LEVELS.split())
def test_a_routine(home, routine):
    # amax's last test, in half precision, leaves 2 bytes for a 4-byte index and then blames the overflow.
    statuses = (0, 1) if routine == "amax" else (0,)
    output = home.run(f"clblast_test_x{routine}", "-cblas", "1", statuses=statuses).output.partition("iHAMAX")[0]

    def total(verdict):
        return sum(int(count) for count in re.findall(rf"(\d+) test\(s\) (?:\x1b\[\d+m)?{verdict}", output))

    assert total("passed") > 0
    assert total("failed") == 0


@pytest.mark.parametrize("vendor", ["amd", "apple", "arm", "intel", "nvidia", "qualcomm"])
def test_a_vendors_tuning(home, vendor):
    kernels = home.python("blas.py", CLAST_IDENTITY=f"gpu,{vendor}").kernels
    assert kernels["Xgemm"]
    # Qualcomm's parameters use that kernel for small products too.
    assert vendor == "qualcomm" or any(name.startswith("XgemmDirect") for name in kernels)
