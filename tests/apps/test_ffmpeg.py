import numpy as np
import pytest

EDGES = ":".join(["-1 0 1 -2 1 2 -1 0 1"] * 3)
SMALL = "split[m][s];[s]transpose{0}[t];[m][t]overlay{0}=24:0"
WIPE = "split[m][s];[s]dilation{0}[t];[m][t]xfade{0}=transition=wipeleft:duration=0.08:offset=0"

# The pixel format, the OpenCL filter, its twin in software, and the largest difference allowed.
FILTERS = [
    ("nv12", "transpose_opencl=dir=cclock_flip", "transpose=dir=cclock_flip", 0),
    ("rgba", "pad_opencl=w=240:h=160:x=8:y=4", "pad=w=240:h=160:x=8:y=4", 0),
    ("rgba", "colorkey_opencl=black:0.3", f"colorkey=black:{0.3 / 3**0.5}", 0),
    ("yuv420p", "dilation_opencl", "dilation", 0),
    ("yuv420p", "erosion_opencl", "erosion", 0),
    ("yuv420p", "prewitt_opencl", "prewitt", 1),
    ("yuv420p", "roberts_opencl", "roberts", 1),
    ("yuv420p", "sobel_opencl", "sobel", 1),
    ("yuv420p", f"convolution_opencl={EDGES}", f"convolution={EDGES}", 1),
    ("yuv420p", "boxblur_opencl=2:1", "boxblur=2:1", 2),
    ("yuv420p", "avgblur_opencl=2", "avgblur=2", 2),
    ("yuv420p", SMALL.format("_opencl"), SMALL.format(""), 0),
    ("yuv444p", WIPE.format("_opencl"), WIPE.format(""), 0),
    ("nv12", "program_opencl=source=own.cl:kernel=invert", "format=yuv420p,lutyuv=y=255-val:u=255-val:v=255-val", 0),
    ("yuv420p16le", "transpose_opencl=dir=clock", "transpose=dir=clock", 0),
]
# These work by other methods than their twins.
SIMILAR = [("unsharp_opencl=5:5:2", "unsharp=5:5:2"), ("nlmeans_opencl=s=12:p=3:r=5", "nlmeans=s=12:p=3:r=5")]

OWN_KERNELS = """
kernel void invert(write_only image2d_t to, uint frame, read_only image2d_t from)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(to, at, 1 - read_imagef(from, at));
}

kernel void ramp(write_only image2d_t to, uint frame)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(to, at, (at.x + at.y + frame) / 255.0f);
}
"""
PICTURE = "mandelbrot=s=192x128,trim=end_frame=2"


def render(home, graph, *names):
    """The bytes of each of the graph's outputs."""
    (home.path / "own.cl").write_text(OWN_KERNELS)
    outputs = [word for name in names for word in ("-map", f"[{name}]", "-f", "rawvideo", name)]
    device = ["-init_hw_device", "opencl=clast", "-filter_hw_device", "clast"]
    home.run("ffmpeg", "-loglevel", "warning", *device, "-filter_complex", graph, *outputs)
    frames = [np.fromfile(home.path / name, np.uint8).astype(int) for name in names]
    assert all(each.any() for each in frames)
    return frames


def twins(home, pixels, opencl, software, picture=PICTURE):
    # The twins differ at the border.
    finish = f"format={pixels},crop=iw-16:ih-16"
    # Each side has labels of its own.
    software = software.replace("[", "[host_")
    graph = (
        f"{picture},format={pixels},split=3[a][b][c];[c]{finish}[input];"
        f"[a]hwupload,{opencl},hwdownload,{finish}[device];[b]{software},{finish}[host]"
    )
    return render(home, graph, "device", "host", "input")


@pytest.mark.parametrize(("pixels", "opencl", "software", "limit"), FILTERS)
def test_a_filter_matches_its_twin(home, pixels, opencl, software, limit):
    got, expected, _ = twins(home, pixels, opencl, software)
    np.testing.assert_allclose(got, expected, rtol=0, atol=limit)


@pytest.mark.parametrize(("opencl", "software"), SIMILAR)
def test_a_filter_has_nearly_its_twins_effect(home, opencl, software):
    got, expected, before = twins(home, "yuv420p", opencl, software, f"{PICTURE},noise=alls=12")
    assert abs(got - expected).mean() < abs(before - expected).mean() / 4


def test_remap_mirrors(home):
    def plane(expression):
        return f"nullsrc=s=192x128,trim=end_frame=2,format=gray16le,geq=lum={expression},hwupload"

    graph = (
        f"{PICTURE},format=rgba,split[a][b];[b]hflip[host];[a]hwupload[from];{plane('191-X')}[x];{plane('Y')}[y];"
        "[from][x][y]remap_opencl=interp=near,hwdownload,format=rgba[device]"
    )
    np.testing.assert_array_equal(*render(home, graph, "device", "host"))


def test_a_source_kernel_draws(home):
    graph = "openclsrc=source=own.cl:kernel=ramp:size=64x32:format=gray,trim=end_frame=2,hwdownload,format=gray[ramp]"
    np.testing.assert_array_equal(render(home, graph, "ramp")[0], np.indices((2, 32, 64)).sum(0).ravel())


def test_tonemap_keeps_the_order_of_greys(home):
    hdr = "setparams=color_primaries=bt2020:color_trc=smpte2084:colorspace=bt2020nc:range=tv"
    graph = (
        f"nullsrc=s=192x64,trim=end_frame=1,format=yuv420p10le,geq=lum=64+3*X:cb=514:cr=514,format=p010le,{hdr},"
        "hwupload,tonemap_opencl=tonemap=reinhard:t=bt709:m=bt709:p=bt709:format=nv12,hwdownload,format=nv12[out]"
    )
    luma, chroma = np.split(render(home, graph, "out")[0].reshape(-1, 192), [64])
    assert (np.diff(luma) >= 0).all() and (luma[:, 0] == 16).all() and (luma[:, -1] > 200).all()
    np.testing.assert_allclose(chroma, 128, atol=1)


def test_deshake_steadies(home):
    still = "testsrc2=s=352x272,trim=end_frame=1,loop=7:1,format=yuv420p"
    middle = "format=yuv420p,crop=192:128,extractplanes=y"
    graph = (
        f"{still},crop=320:240:12+4*mod(n\\,2):16,split[a][b];[b]{middle}[shaky];"
        f"[a]hwupload,deshake_opencl=smooth_strength=1:adaptive_crop=0,hwdownload,{middle}[steady]"
    )
    # FFmpeg spoils the last frame, on other drivers too.
    frames = [each.reshape(-1, 192 * 128)[:-1] for each in render(home, graph, "steady", "shaky")]
    steady, shaky = (abs(np.diff(each, axis=0)).mean() for each in frames)
    assert steady < 0.7 * shaky
