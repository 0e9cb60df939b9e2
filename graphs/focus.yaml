description: Find the sharpest slice of a Z stack, and make an image that is in focus everywhere.
params:
  input: sample.tif
  output: out
  channel: 0          # the one to focus on; all channels get the same slices
  detail: 1.5         # in pixels: the size of the finest features; raise it for a noisy stack
  surround: 4         # likewise, of what counts as haze
  region: 8           # in pixels: how far around a pixel its sharpness is judged
nodes:
  raw:     {op: load, path: $input}
  guide:   {op: select, in: raw, c: $channel}
  fine:    {op: blur, in: guide, sigma: $detail}
  coarse:  {op: blur, in: guide, sigma: $surround}

  # Contrast is taken relative to each slice's light, so that bleaching does not favour the first.
  light:   {op: project, in: guide, over: xy, method: mean}
  energy:  {op: math, expr: "pow((fine - coarse) / light, 2)"}
  overall: {op: project, in: energy, over: xy, method: mean}
  nearby:  {op: blur, in: energy, sigma: $region}
  best:    {op: project, in: raw, over: z, method: best, score: overall}
  sharp:   {op: project, in: raw, over: z, method: best, score: nearby}

  scores:  {op: stats, in: overall, statistics: [max]}
  slices:  {op: derive, in: scores, by: [t], columns: {focus: "`max` / max(`max`)", is_best: focus == 1}}
  mean:    {op: project, in: raw, over: z, method: mean}
  before:  {op: composite, in: mean}
  after:   {op: composite, in: sharp}
  out1:    {op: save, in: best, path: $output/best_slice.tif}
  out2:    {op: save, in: sharp, path: $output/in_focus.tif}
  out3:    {op: save, in: slices, path: $output/focus.csv, columns: [t, z, focus, is_best]}
  out4:    {op: save, in: before, path: $output/focus_before.png}
  out5:    {op: save, in: after, path: $output/focus_after.png}
