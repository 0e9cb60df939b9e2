description: Deconvolve a widefield stack with a measured point spread function.
params:
  input: stack.tif
  psf: psf.tif        # a bead at the stack's calibration, centred, with its background taken off
  output: out
  offset: 100         # what the camera reads in the dark
  iterations: 20      # more are sharper and noisier
nodes:
  raw:    {op: load, path: $input}
  psf:    {op: load, path: $psf}
  light:  {op: math, expr: raw - $offset}
  sharp:  {op: deconvolve, in: light, psf: psf, iterations: $iterations}

  start:  {op: project, in: raw, over: z}
  result: {op: project, in: sharp, over: z}
  before: {op: composite, in: start}
  after:  {op: composite, in: result}
  out1:   {op: save, in: sharp, path: $output/deconvolved.tif}
  out2:   {op: save, in: before, path: $output/deconvolved_before.png}
  out3:   {op: save, in: after, path: $output/deconvolved_after.png}
