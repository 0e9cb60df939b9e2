description: Steady a drifting movie, and give each region's dF/F in every frame.
params:
  input: "movies/{movie}.tif"
  regions: "regions/{movie}.tif"   # labels, in the place where the cells are in the first frame
  output: out
  channel: 0          # the indicator; channels count from 0
  steady_channel: 0   # the one that the drift is measured in
  reference: first    # or previous, if the scene changes much
  max_shift: 50       # in pixels, along each axis
  offset: 100         # what the camera reads in the dark, in counts
  min_in_view: 0.5    # a frame that shows less than this share of a region gives no `f` for it
nodes:
  # If `gpipe info` shows the frames as Z, add `axes: t` here; and if it shows no frame interval,
  # add one, as in `frame_interval: 0.1s`.
  movie:    {op: load, path: $input}
  regions:  {op: load, path: $regions, kind: labels}
  guide:    {op: select, in: movie, c: $steady_channel}
  signal:   {op: select, in: movie, c: $channel}
  moves:    {op: drift, in: guide, reference: $reference, max_shift: $max_shift}
  # Both are 0 where the camera did not look, so `f` is the mean of what it saw of a region.
  steady:   {op: shift, in: signal, table: moves, border: constant}
  ones:     {op: math, expr: 1 + 0 * signal}
  seen:     {op: shift, in: ones, table: moves, border: constant}

  means:    {op: measure, in: regions, intensity: [steady, seen], statistics: [mean], units: true}
  traces:
    op: derive
    in: means
    by: [movie, label]
    columns:
      in_view: seen_mean
      f: where(in_view >= $min_in_view, steady_mean / in_view - $offset, 'NaN')
      f0: p20(f)      # the 20th percentile of the trace; for cells that are seldom at rest, try p5
      dff: where(f0 > 0, (f - f0) / f0, 'NaN')

  blurred:  {op: project, in: signal, over: t, method: mean}
  total:    {op: project, in: steady, over: t, method: sum}
  looks:    {op: project, in: seen, over: t, method: sum}
  sharp:    {op: math, expr: total / looks}
  before:   {op: overlay, in: blurred, outlines: regions, numbers: true}
  after:    {op: overlay, in: sharp, outlines: regions, numbers: true}
  out1:
    op: save
    in: traces
    path: $output/calcium.csv
    columns: [label, t, time_s, in_view, f, f0, dff]
  # A low `correlation` gives away a frame whose shift is wrong.
  out2:     {op: save, in: moves, path: $output/drift.csv}
  out3:     {op: save, in: before, path: "$output/calcium/{movie}_before.png"}
  out4:     {op: save, in: after, path: "$output/calcium/{movie}_after.png"}
