import numpy as np
import pytest

# The pixel format, the OpenCL filter, its twin in software, and the largest difference allowed.
FILTERS = [
    ("nv12", "transpose_opencl=dir=cclock_flip", "transpose=dir=cclock_flip", 0),
    ("rgba", "pad_opencl=w=240:h=160:x=8:y=4", "pad=w=240:h=160:x=8:y=4", 0),
    ("yuv420p", "dilation_opencl", "dilation", 0),
    ("yuv420p", "prewitt_opencl", "prewitt", 1),
    ("yuv420p", "roberts_opencl", "roberts", 1),
    ("yuv420p", "boxblur_opencl=2:1", "boxblur=2:1", 2),
    ("yuv420p16le", "transpose_opencl=dir=clock", "transpose=dir=clock", 0),
]


@pytest.mark.parametrize(("pixels", "opencl", "software", "limit"), FILTERS)
def test_a_filter_matches_its_twin(home, pixels, opencl, software, limit):
    # The twins differ at the border.
    finish = f"format={pixels},crop=iw-16:ih-16"
    graph = (
        f"mandelbrot=s=192x128,trim=end_frame=2,format={pixels},split[a][b];"
        f"[a]hwupload,{opencl},hwdownload,{finish}[device];[b]{software},{finish}[host]"
    )
    outputs = [word for name in ("device", "host") for word in ("-map", f"[{name}]", "-f", "rawvideo", name)]
    device = ["-init_hw_device", "opencl=clast", "-filter_hw_device", "clast"]
    home.run("ffmpeg", "-loglevel", "warning", *device, "-filter_complex", graph, *outputs)
    got, expected = (np.fromfile(home.path / name, np.uint8).astype(int) for name in ("device", "host"))
    assert expected.any()
    np.testing.assert_allclose(got, expected, rtol=0, atol=limit)
