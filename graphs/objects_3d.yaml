description: Find objects through a Z stack, and measure their volumes, positions and brightness.
params:
  input: sample.tif
  output: out
  channel: 0          # channels count from 0
  sigma: 1.5          # smoothing, in pixels; or with a unit, as in 0.5um
  sigma_z: 0.5        # in slices
  method: otsu        # li or triangle find dimmer objects
  spacing: 11         # odd; raise it if objects are cut up, lower it if neighbours stay joined
  spacing_z: 11       # the same, in slices
  min_volume: 50      # in voxels
nodes:
  raw:     {op: load, path: $input}
  signal:  {op: select, in: raw, c: $channel}
  smooth:  {op: blur, in: signal, sigma: {xy: $sigma, z: $sigma_z}}
  # One threshold for the whole volume, or a slice with nothing in it would threshold its noise.
  mask:    {op: threshold, in: smooth, method: $method, per: volume}
  # Slice by slice, which also fills a hole that is open at the top or the bottom.
  solid:   {op: fill_holes, in: mask}
  apart:   {op: split, in: solid, size: {xy: $spacing, z: $spacing_z}, per: volume}
  objects: {op: filter_objects, in: apart, min_area: $min_volume}

  # The column `area` counts voxels. A calibrated file also gets `volume_um3`.
  table:   {op: measure, in: objects, intensity: [signal]}
  picture: {op: overlay, in: signal, outlines: objects, per: volume}
  out1:    {op: save, in: table, path: $output/objects.csv}
  out2:    {op: save, in: objects, path: $output/objects.tif}
  out3:    {op: save, in: picture, path: $output/objects.png}
