from conftest import Home

# The plug-in tries this option to learn whether the device has Intel's C for Metal.
PROBE = 'warn: clBuildProgram: CL_INVALID_BUILD_OPTIONS: unknown option "-cmc"'


def test_a_network_matches_the_cpu_plug_in(home: Home) -> None:
    # Its kernels require sub-groups of 16, which this width gives lavapipe.
    variables = {"CLAST_IDENTITY": "gpu", "LP_NATIVE_VECTOR_WIDTH": "512"}
    # OpenVINO then sends no telemetry.
    variables["CI"] = "true"
    run = home.python("inference.py", environment="LEARNING", excused=PROBE, **variables)
    assert any(name.startswith("convolution") for name in run.kernels)
