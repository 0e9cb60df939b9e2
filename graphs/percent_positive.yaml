description: Call each nucleus positive or negative for a marker, and give each well's percentage.
params:
  input: "plate/{well}_s{site}.tif"   # each holds one plane
  output: out
  dna_channel: 0      # channels count from 0
  marker_channel: 1
  # The marker's mean in a positive nucleus is over this, in counts, background included.
  # Choose it from `marker_mean` in the control wells of cell_calls.csv.
  cutoff: 500
  sigma: 1.5          # smoothing, in pixels
  radius: 40          # larger than the radius of a clump of nuclei
  method: otsu        # li or triangle find dimmer nuclei
  # The least threshold, in counts above the background. Raise it if the method finds nuclei in an
  # empty site's noise, and lower it if dim ones are missed.
  min_level: 20
  spacing: 11         # odd; raise it if nuclei are cut up, lower it if neighbours stay joined
  min_area: 30        # in pixels; anything smaller is debris
  numbers: true       # whether the pictures show each cell's `label`
nodes:
  raw:       {op: load, path: $input}
  dna:       {op: select, in: raw, c: $dna_channel}
  marker:    {op: select, in: raw, c: $marker_channel}

  smooth:    {op: blur, in: dna, sigma: $sigma}
  flat:      {op: tophat, in: smooth, radius: $radius}
  mask:      {op: threshold, in: flat, method: $method, min: $min_level}
  solid:     {op: fill_holes, in: mask}
  apart:     {op: split, in: solid, size: $spacing}
  nuclei:    {op: filter_objects, in: apart, min_area: $min_area}

  rows:      {op: measure, in: nuclei, intensity: [marker], statistics: [mean]}
  calls:     {op: derive, in: rows, columns: {positive: marker_mean > $cutoff}}
  # A well with no cells has a row, and NaN for its percentage.
  wells:
    op: summarize
    in: calls
    by: [well]
    columns: {cells: count(), positive: sum(positive), percent: 100 * mean(positive)}
  out1:      {op: save, in: calls, path: $output/cell_calls.csv}
  out2:      {op: save, in: wells, path: $output/percent_positive.csv}

  # The cut-off is mid-grey in every well's picture. Positives are orange, and negatives cyan.
  hits:      {op: filter_rows, in: calls, where: positive}
  positives: {op: filter_objects, in: nuclei, table: hits}
  relative:  {op: math, expr: marker / $cutoff}
  shown:     {op: composite, in: relative, colors: white, range: [0, 2]}
  picture:
    op: overlay
    in: shown
    outlines: [nuclei, positives]
    colors: [cyan, orange]
    numbers: $numbers
  out3:      {op: save, in: picture, path: "$output/calls/{well}_s{site}.png"}
