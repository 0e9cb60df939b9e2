description: The total length of the neurites in each image.
params:
  # The files must have a pixel size. If they have none, add one to `raw`, as `pixel_size: 0.65um`.
  input: "images/{image}.tif"
  output: out
  channel: 0          # channels count from 0
  sigma: 1            # smoothing, in pixels
  radius: 8           # more than half a neurite's width; wider things, such as cell bodies, drop out
  method: li          # otsu keeps to brighter neurites, and triangle finds dimmer ones
  # In counts above the background. Without it, the method would trace an empty image's noise.
  min_level: 50
  min_area: 50        # in pixels; anything smaller is debris
nodes:
  raw:      {op: load, path: $input}
  plane:    {op: project, in: raw, over: z, method: max}
  signal:   {op: select, in: plane, c: $channel}
  smooth:   {op: blur, in: signal, sigma: $sigma}
  thin:     {op: tophat, in: smooth, radius: $radius}
  mask:     {op: threshold, in: thin, method: $method, min: $min_level}
  pieces:   {op: label, in: mask}
  neurites: {op: filter_objects, in: pieces, min_area: $min_area}
  lines:    {op: skeleton, in: neurites}
  trees:    {op: label, in: lines}

  # Length goes in steps between pixels: true along rows and diagonals, and up to 8% over between.
  lengths:  {op: measure, in: trees, length: true, units: true}
  totals:   {op: summarize, in: lengths, columns: {pieces: count(), length_um: sum(length_um)}}
  picture:  {op: overlay, in: signal, outlines: lines, colors: magenta}
  out1:     {op: save, in: totals, path: $output/neurites.csv}
  out2:     {op: save, in: picture, path: "$output/neurites/{image}.png"}
