description: The ratio of a reporter in each nucleus to that in the cytoplasm around it, by well.
params:
  input: "plate/{well}_s{site}.tif"   # each holds one plane
  output: out
  dna_channel: 0      # channels count from 0
  reporter_channel: 1
  smoothing: 5        # odd; the side of a median filter, in pixels
  method: otsu        # li or triangle find dimmer nuclei
  min_level: 200      # in counts, offset included; over the background, to keep empty sites empty
  spacing: 11         # odd; raise it if nuclei are cut up, lower it if neighbours stay joined
  min_area: 30        # in pixels; anything smaller is debris
  ring: 4             # the width of the cytoplasm that is measured, in pixels; or as in 2um
  min_ring: 20        # in pixels; a cell with less of a ring has no ratio
  cutoff: 1.5         # a cell with a higher ratio counts as nuclear
  numbers: true       # whether the pictures show each cell's `label`
nodes:
  raw:      {op: load, path: $input}
  # Unlike a blur, a median does not spread a bright nucleus into its ring.
  smooth:   {op: median, in: raw, size: $smoothing}
  dna:      {op: select, in: smooth, c: $dna_channel}
  reporter: {op: select, in: smooth, c: $reporter_channel}

  mask:     {op: threshold, in: dna, method: $method, min: $min_level}
  solid:    {op: fill_holes, in: mask}
  apart:    {op: split, in: solid, size: $spacing}
  nuclei:   {op: filter_objects, in: apart, min_area: $min_area}
  # A ring has its nucleus's label, and stops halfway to the next nucleus.
  cells:    {op: expand, in: nuclei, distance: $ring}
  rings:    {op: mask, in: cells, outside: nuclei}

  inner:    {op: measure, in: nuclei, intensity: [reporter], statistics: [median]}
  outer:    {op: measure, in: rings, intensity: [reporter], statistics: [median]}
  # The background is the darkest twentieth of the image, so that much must be free of cells.
  darkest:  {op: stats, in: reporter, statistics: [p5]}
  # A nucleus that its neighbours hem in has no ring at all. A warning counts these.
  joined:   {op: join, in: [inner, outer, darkest]}
  ratios:
    op: derive
    in: joined
    columns:
      background: p5
      nucleus: reporter_median - background
      ring: outer_reporter_median - background
      ratio: where(outer_area >= $min_ring and ring > 0, nucleus / ring, 'NaN')
  wells:
    op: summarize
    in: ratios
    by: [well]
    columns:
      cells: count()
      measured: count(ratio)
      median_ratio: median(ratio)
      percent_nuclear: 100 * mean(ratio > $cutoff)

  # A cell's two outlines have one colour, and its ring lies between them.
  picture:  {op: overlay, in: reporter, outlines: [nuclei, cells], numbers: $numbers}
  out1:
    op: save
    in: ratios
    path: $output/cell_ratios.csv
    columns: [t, label, centroid_x, centroid_y, area, background, nucleus, ring, ratio]
  out2:     {op: save, in: wells, path: $output/well_ratios.csv}
  out3:     {op: save, in: picture, path: "$output/rings/{well}_s{site}.png"}
