import re
import struct
from xml.etree import ElementTree

import cv2
import numpy as np

RDF, DARKTABLE = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}", "{http://darktable.sf.net/}"

# Modules of darktable 4.2: the name, the version of its parameters, and those.
HISTORY = [
    ("exposure", 6, struct.pack("=iffffi", 0, 0.01, -0.4, 50, -4, 0)),
    ("bilat", 3, struct.pack("=iffff", 0, 15, 12, 0.4, 0.5)),
    ("sharpen", 1, struct.pack("=fff", 1.5, 0.8, 0.2)),
    ("velvia", 2, struct.pack("=ff", 40, 0.8)),
]


def write_sidecar(path):
    def add(parent, tag, **attributes):
        return ElementTree.SubElement(parent, tag, {DARKTABLE + name: str(value) for name, value in attributes.items()})

    ElementTree.register_namespace("darktable", DARKTABLE.strip("{}"))
    ElementTree.register_namespace("x", "adobe:ns:meta/")
    root = ElementTree.Element("{adobe:ns:meta/}xmpmeta")
    settings = {"xmp_version": 4, "auto_presets_applied": 1, "iop_order_version": 2, "history_end": len(HISTORY)}
    description = add(add(root, RDF + "RDF"), RDF + "Description", **settings)
    steps = add(add(description, DARKTABLE + "history"), RDF + "Seq")
    for number, (name, version, parameters) in enumerate(HISTORY):
        fields = {"operation": name, "modversion": version, "params": parameters.hex()}
        add(steps, RDF + "li", num=number, enabled=1, multi_name="", multi_priority=0, **fields)
    ElementTree.ElementTree(root).write(path)


def allow_cpu_device(settings):
    """darktable records a CPU device as disabled. Enables it, with a speed so that it is not measured."""
    lines = settings.read_text().splitlines()
    for index, line in enumerate(lines):
        fields = line.split(" ")
        if line.startswith("cldevice_v4_") and len(fields) >= 9 and "_building=" not in line:
            lines[index] = " ".join([*fields[:7], "0", "0.01", *fields[9:]])
    settings.write_text("\n".join(lines) + "\n")


def test_an_export_runs_every_module_on_the_device_and_matches_the_cpus(home):
    rows, columns = np.mgrid[:200, :300]
    waves = np.dstack([np.sin(columns / period) * np.cos(rows / 9) for period in (5, 11, 23)])
    # sharpen's two implementations differ at the border, unless that is flat.
    window = np.outer(np.pad(np.hanning(160), 20), np.pad(np.hanning(260), 20))[..., None]
    cv2.imwrite(str(home.path / "photo.png"), np.uint8(128 + 100 * waves * window))
    write_sidecar(home.path / "photo.xmp")

    def export(name, *options):
        return ["darktable-cli", "photo.png", "photo.xmp", name, "--core", "-d", "opencl", "-d", "perf", *options]

    home.run(*export("host.pfm", "--disable-opencl"), on_device=False)
    home.run(*export("unused.pfm"), on_device=None)
    allow_cpu_device(home.path / "config/darktable/darktablerc")
    log = home.run(*export("device.pfm")).output

    places = dict(re.findall(r"processed `(.+?)' on ([CG]PU)", log))
    assert len(places) > len(HISTORY) and set(places.values()) == {"GPU"}, places
    got, expected = (cv2.imread(str(home.path / name), cv2.IMREAD_UNCHANGED) for name in ("device.pfm", "host.pfm"))
    np.testing.assert_allclose(got, expected, rtol=0, atol=0.01)
