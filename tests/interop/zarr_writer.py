"""OME-Zarr stores for the tests and the fuzzer, written by zarr-python."""

import zarr

TYPES = {"t": "time", "c": "channel", "z": "space", "y": "space", "x": "space"}


def group(path, version, **ome):
    """`version` is Zarr's: 2 for OME-Zarr 0.4, and 3 for 0.5."""
    attributes = {"ome": {"version": "0.5", **ome}} if version == 3 and ome else ome
    zarr.open_group(str(path), mode="a", zarr_format=version).attrs.put(attributes)


def array(path, data, version, **options):
    """`options` are those of zarr.create_array."""
    options = {"chunks": data.shape, "fill_value": 0, **options}
    made = zarr.create_array(
        str(path),
        shape=data.shape,
        dtype=data.dtype,
        zarr_format=version,
        overwrite=True,
        **options,
    )
    made[...] = data
    return made


def multiscales(axes, scales, units=None):
    """`axes` are letters, or what the metadata is to have. There is a scale for each level."""
    described = [
        {"name": axis, "type": TYPES[axis]}
        | ({"unit": units[axis]} if axis in (units or {}) else {})
        if isinstance(axis, str)
        else axis
        for axis in axes
    ]
    datasets = [
        {"path": str(level), "coordinateTransformations": [{"type": "scale", "scale": scale}]}
        for level, scale in enumerate(scales)
    ]
    return [{"axes": described, "datasets": datasets}]


def image(path, data, version, axes=None, **options):
    """One level without calibration, whose axes default to the last ones of TCZYX."""
    pyramid = multiscales(axes or "tczyx"[-data.ndim :], [[1] * data.ndim])
    group(path, version, multiscales=pyramid)
    return array(f"{path}/0", data, version, **options)


def labels(path, name, data, version):
    """Gives the image at `path` this label image, and no other."""
    group(f"{path}/labels", version, labels=[name])
    image(f"{path}/labels/{name}", data, version)


def plate(path, fields, version):
    """`fields` has the samples of each path such as "A/1/0", in the order of the metadata."""
    wells = {}
    for name, data in fields.items():
        well, field = name.rsplit("/", 1)
        wells.setdefault(well, []).append({"path": field})
        image(f"{path}/{name}", data, version)
    group(path, version, plate={"wells": [{"path": well} for well in wells]})
    for well, images in wells.items():
        group(f"{path}/{well.split('/')[0]}", version)
        group(f"{path}/{well}", version, well={"images": images})
