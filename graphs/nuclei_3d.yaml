description: Count the nuclei of a calibrated Z stack, and measure them in micrometres.
params:
  input: sample.tif   # it must have a pixel size and a Z step
  output: out
  channel: 0          # the DNA stain; channels count from 0
  sigma: 0.5um        # smoothing, along every axis
  method: otsu        # li or triangle find dimmer nuclei
  min_level: 0        # in counts, offset included; raise it if a stack may be empty
  spacing: 5um        # raise it if nuclei are cut up, lower it if neighbours stay joined
  spacing_z: 9um      # the same along Z; more than two slices
  min_volume: 30      # in cubic micrometres; anything smaller is debris
  numbers: false      # true writes each nucleus's `label` on its slices, and so hides small ones
nodes:
  raw:     {op: load, path: $input}
  dna:     {op: select, in: raw, c: $channel}
  smooth:  {op: blur, in: dna, sigma: {xy: $sigma, z: $sigma}}
  # One threshold for the whole volume, or a slice with nothing in it would threshold its noise.
  mask:    {op: threshold, in: smooth, method: $method, min: $min_level, per: volume}
  # Slice by slice, which also fills a hole that is open at the top or the bottom.
  solid:   {op: fill_holes, in: mask}
  apart:   {op: split, in: solid, sigma: $sigma, size: {xy: $spacing, z: $spacing_z}, per: volume}

  sizes:   {op: measure, in: apart}
  large:   {op: filter_rows, in: sizes, where: volume_um3 >= $min_volume}
  nuclei:  {op: filter_objects, in: apart, table: large, renumber: true}

  rows:    {op: measure, in: nuclei, intensity: [dna], statistics: [mean], units: true}
  total:   {op: summarize, in: rows, columns: {count: count(), mean_volume_um3: mean(volume_um3)}}
  picture: {op: overlay, in: dna, outlines: nuclei, numbers: $numbers, per: volume}
  out1:    {op: save, in: rows, path: $output/nuclei_3d.csv}
  out2:    {op: save, in: total, path: $output/nuclei_3d_count.csv}
  # Another graph reads these with {op: load, path: ..., kind: labels, per: volume}.
  out3:    {op: save, in: nuclei, path: $output/nuclei_3d.tif, compression: deflate}
  out4:    {op: save, in: picture, path: $output/nuclei_3d.png}
