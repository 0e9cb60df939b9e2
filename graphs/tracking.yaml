description: Follow the nuclei of a movie, and give each one's path and speed.
params:
  input: "movies/{movie}.tif"   # one plane in each frame
  output: out
  channel: 0          # the DNA stain; channels count from 0
  sigma: 1            # smoothing, in pixels
  method: otsu        # li or triangle find dimmer nuclei
  min_level: 200      # in counts, offset included; over the background, to keep empty frames empty
  spacing: 11         # odd; raise it if nuclei are cut up, lower it if neighbours stay joined
  min_area: 30        # in pixels; anything smaller is debris
  distance: 25        # the furthest that a nucleus goes between sightings, in pixels; or as in 8um
  gap: 1              # for how many frames a nucleus may be missed
  numbers: true       # whether the movie shows each track's `label`
nodes:
  # If `gpipe info` shows the frames as Z, add `axes: t` here; and if it shows no calibration, add
  # one, as in `pixel_size: 0.65um, frame_interval: 5min`.
  movie:   {op: load, path: $input}
  dna:     {op: select, in: movie, c: $channel}
  smooth:  {op: blur, in: dna, sigma: $sigma}
  mask:    {op: threshold, in: smooth, method: $method, min: $min_level, per: plane}
  solid:   {op: fill_holes, in: mask}
  apart:   {op: split, in: solid, size: $spacing}
  # The centroid of a nucleus that the edge cuts moves too slowly.
  nuclei:  {op: filter_objects, in: apart, min_area: $min_area, border: drop}
  tracks:  {op: track, in: nuclei, distance: $distance, gap: $gap}

  places:  {op: measure, in: tracks, units: true}
  # `step` is in micrometres, since the track's last sighting. The first has none.
  steps:
    op: derive
    in: places
    by: [movie, label]
    columns:
      x_um: centroid_x_um
      y_um: centroid_y_um
      step: sqrt((x_um - previous(x_um)) ** 2 + (y_um - previous(y_um)) ** 2)
  # `speed` is in micrometres a second, and its time includes the frames that were missed.
  paths:
    op: summarize
    in: steps
    by: [movie, label]
    columns:
      frames: count()
      first_t: first(t)
      last_t: last(t)
      path_um: sum(step)
      net_um: sqrt((last(x_um) - first(x_um)) ** 2 + (last(y_um) - first(y_um)) ** 2)
      speed: sum(step) / (last(time_s) - first(time_s))

  # An outline's colour comes from its label, so a track keeps it.
  film:    {op: overlay, in: dna, outlines: tracks, numbers: $numbers, per: stack}
  out1:
    op: save
    in: steps
    path: $output/detections.csv
    columns: [label, t, time_s, centroid_x, centroid_y, x_um, y_um, area, step]
  out2:    {op: save, in: paths, path: $output/tracks.csv}
  out3:    {op: save, in: film, path: "$output/tracks/{movie}.tif", compression: deflate}
