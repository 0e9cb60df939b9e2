description: Label fluorescent nuclei in one plane, whether bright or dim, alone or touching.
params:
  input: nuclei.tif   # one plane; the defaults suit nuclei that are 8 to 60 pixels wide
  output: out
  sigma: 0.7          # smoothing, in pixels
  background: 101     # the side of a box that fits inside no nucleus or clump of nuclei
  share: 0.55         # outlines lie at this share of the brightness nearby; less makes them wider
  prominence: 0.2     # raise it if nuclei are cut up, lower it if neighbours stay joined
  min_area: 25        # in pixels; anything smaller is debris
  min_signal: 0       # counts above the background; set it if empty fields give false nuclei
nodes:
  raw:     {op: load, path: $input}
  smooth:  {op: blur, in: raw, sigma: $sigma}
  flat:    {op: tophat, in: smooth, size: $background}

  # The square root keeps a few bright nuclei from lifting the threshold above the dim ones.
  root:    {op: math, expr: sqrt(flat)}
  bright:  {op: threshold, in: root, method: otsu}

  # The top-hat leaves noise above zero. Its level is read from the darkest place nearby, or from
  # the whole field if that gives more. Without it, the threshold would find nuclei in mere noise.
  around:  {op: blur, in: flat, sigma: 3}
  noise:   {op: erode, in: around, size: $background}
  overall: {op: project, in: noise, over: xy, method: mean}

  # `peak` trims the glow off bright nuclei, and `around` opens the dark seams between neighbours.
  peak:    {op: dilate, in: around, radius: 4}
  inside:
    op: math
    expr: bright and around > 3 * max(noise, overall)
      and flat > max($share * peak, 0.9 * around, $min_signal)
  solid:   {op: fill_holes, in: inside}

  # Each nucleus becomes a hill, with a valley wherever the mask narrows or the image has an edge.
  # Edges count only near the rim, so that nucleoli cut nothing. The square root lets one
  # prominence serve small and large nuclei.
  depth:   {op: distance, in: solid}
  slope:   {op: gradient, in: flat}
  rough:   {op: math, expr: "where(solid, sqrt(depth) - (depth < 5) * 3 * slope / peak, 0)"}
  hills:   {op: blur, in: rough, sigma: 1}
  seeds:   {op: maxima, in: hills, prominence: $prominence, mask: solid}
  basins:  {op: math, expr: -hills}
  apart:   {op: watershed, in: basins, seeds: seeds, mask: solid}

  nuclei:  {op: filter_objects, in: apart, min_area: $min_area}
  out:     {op: save, in: nuclei, path: $output/labels.tif}
