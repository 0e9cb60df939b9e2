description: Estimate each plate's uneven illumination from its own images, and correct them for it.
params:
  # A folder for each plate. Each file holds one plane, with any number of channels.
  plates: plates
  output: out
  offset: 100         # what the camera reads in the dark; the background must be well above it
  sigma: 1            # smoothing, in pixels
  size: 41            # in pixels; wider than any clump of cells or piece of debris
  contrast: 1.2       # what is this many times as bright as its surroundings is a cell or debris
  dtype: float32      # uint16 halves the files, but rounds, and clips what falls below 0
nodes:
  # These depend only on {plate}, so they are computed once for each plate.
  all:        {op: load, path: "$plates/{plate}/*.tif"}
  smooth:     {op: blur, in: all, sigma: $sigma}
  light:      {op: math, expr: smooth - $offset}
  # Cells and debris are replaced by their surroundings, which leaves the glow of the medium.
  around:     {op: open, in: light, size: $size}
  empty:      {op: math, expr: "where(light > $contrast * around, around, light)"}
  glow:       {op: project, in: empty, over: z, method: mean}
  mean_glow:  {op: project, in: glow, over: xy, method: mean}
  # The field's mean is 1, which keeps the corrected images in camera counts, less the offset.
  field:      {op: math, expr: glow / mean_glow}
  # In the picture, mid-grey is 1.
  picture:    {op: convert, in: field, dtype: uint8, range: [0, 2]}
  out1:       {op: save, in: field, path: "$output/fields/{plate}.tif"}
  out2:       {op: save, in: picture, path: "$output/fields/{plate}.png"}

  raw:        {op: load, path: "$plates/{plate}/{image}.tif"}
  corrected:  {op: math, expr: (raw - $offset) / field}
  out3:
    op: save
    in: corrected
    path: "$output/corrected/{plate}/{image}.tif"
    dtype: $dtype
