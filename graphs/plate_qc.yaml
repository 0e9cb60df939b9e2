description: Find the wells of a plate that are empty, saturated or out of focus. Run it with --html and --keep-going.
params:
  input: "plate/{well}.tif"
  name: "{well}"      # of each picture; it needs all of the input's wildcards
  output: out
  channel: 0          # the DNA stain; channels count from 0
  radius: 40          # larger than the radius of a clump of nuclei
  min_level: 60       # the least threshold, in counts above the background; keeps an empty well empty
  spacing: 11         # odd; raise it if nuclei are cut up, lower it if neighbours stay joined
  least_count: 0.1    # a well with less than this share of the plate's median count is empty
  least_focus: 0.75   # likewise for blurred
  most_clipped: 0.05  # per cent of the pixels at the image's maximum, above which it is saturated
nodes:
  raw:     {op: load, path: $input}
  plane:   {op: project, in: raw, over: z, method: max}
  dna:     {op: select, in: plane, c: $channel}

  smooth:  {op: blur, in: dna, sigma: 1}
  flat:    {op: tophat, in: smooth, radius: $radius}
  mask:    {op: threshold, in: flat, method: otsu, min: $min_level}
  nuclei:  {op: split, in: mask, size: $spacing}
  counts:  {op: stats, in: nuclei}

  # Focus is how much a little more blur changes the nuclei, for their brightness.
  softer:  {op: blur, in: dna, sigma: 2}
  change:  {op: math, expr: abs(smooth - softer)}
  details: {op: stats, in: change, mask: mask, statistics: [p90]}
  levels:  {op: stats, in: flat, mask: mask, statistics: [median]}

  # A camera of any depth that is saturated has many pixels with the same highest value.
  peak:    {op: project, in: dna, over: xy, method: max}
  at_peak: {op: math, expr: dna == peak}
  clipped: {op: stats, in: at_peak, statistics: [fraction]}

  all:     {op: join, in: [counts, details, levels, clipped]}
  rated:
    op: derive
    in: all
    by: []
    columns:
      brightness: "`median`"
      focus: p90 / brightness
      clipped_percent: 100 * fraction
      verdict: >-
        where(`count` <= $least_count * median(`count`), 'empty',
        where(clipped_percent > $most_clipped, 'saturated',
        where(focus < $least_focus * median(focus), 'blurred', 'ok')))
  picture: {op: overlay, in: dna, outlines: nuclei}
  out1:    {op: save, in: rated, path: $output/qc.csv, columns: [verdict, brightness, focus, clipped_percent]}
  out2:    {op: save, in: picture, path: "$output/qc/$name.jpg"}
