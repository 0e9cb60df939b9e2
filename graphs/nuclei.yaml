description: Count the nuclei, and measure their size, shape and brightness in two channels.
params:
  input: sample.tif
  output: out
  dna_channel: 0      # channels count from 0
  marker_channel: 1   # for a file with one channel, give marker_channel=0
  sigma: 1.5          # smoothing, in pixels
  radius: 40          # larger than the radius of a clump of nuclei
  method: otsu        # li or triangle find dimmer nuclei
  spacing: 11         # odd; raise it if nuclei are cut up, lower it if neighbours stay joined
  min_area: 30        # in pixels; anything smaller is debris
  border: keep        # drop leaves out the nuclei that the image's edge cuts
nodes:
  raw:     {op: load, path: $input}
  # A Z stack becomes one plane, so that each nucleus is counted once.
  plane:   {op: project, in: raw, over: z, method: mean}
  dna:     {op: select, in: plane, c: $dna_channel}
  marker:  {op: select, in: plane, c: $marker_channel}

  smooth:  {op: blur, in: dna, sigma: $sigma}
  flat:    {op: tophat, in: smooth, radius: $radius}
  mask:    {op: threshold, in: flat, method: $method}
  solid:   {op: fill_holes, in: mask}
  apart:   {op: split, in: solid, size: $spacing}
  nuclei:  {op: filter_objects, in: apart, min_area: $min_area, border: $border}

  # Brightness is measured before any filter, with the background still in it.
  table:   {op: measure, in: nuclei, intensity: [dna, marker], shape: true}
  picture: {op: overlay, in: dna, outlines: nuclei}
  out1:    {op: save, in: table, path: $output/nuclei.csv}
  out2:    {op: save, in: picture, path: $output/nuclei.png}
