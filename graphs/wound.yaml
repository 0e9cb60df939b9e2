description: The open area of a scratch wound in each well at each hour, and how much has closed.
params:
  input: "wound/{well}_{hour}h.tif"   # bright-field or phase-contrast pictures, one plane each
  output: out
  channel: 0          # channels count from 0; 1 is the green of a colour picture
  sigma: 1            # smoothing, in pixels, to quieten the camera's noise
  reach: 2            # how far the texture is averaged, in pixels
  # A wound's texture is never over this, in percent of the brightness per pixel. It keeps a closed
  # wound closed. Raise it if wounds are missed, and lower it if cells are taken for a wound.
  max_texture: 1
  radius: 10          # in pixels; more than that of a cell's smooth middle
  min_area: 2000      # in pixels; smaller gaps between cells are no wound
nodes:
  raw:        {op: load, path: $input}
  gray:       {op: select, in: raw, c: $channel}
  # Cells have texture and the wound has none. Dividing by the brightness allows for the lamp.
  smooth:     {op: blur, in: gray, sigma: $sigma, border: reflect}
  slope:      {op: gradient, in: smooth}
  roughness:  {op: blur, in: slope, sigma: $reach, border: reflect}
  brightness: {op: blur, in: gray, sigma: $reach}
  texture:    {op: math, expr: 100 * roughness / brightness}
  bare:       {op: threshold, in: texture, method: otsu, max: $max_texture, invert: true}
  wide:       {op: open, in: bare, radius: $radius}
  gaps:       {op: label, in: wide}
  wound:      {op: filter_objects, in: gaps, min_area: $min_area}

  # `area` is in pixels, and a calibrated file adds `area_um2`. A well starts at its first picture.
  areas:      {op: stats, in: wound, statistics: [area], units: true}
  closure:
    op: derive
    in: areas
    by: [well]
    columns: {since_hour: first(hour), percent_closed: 100 * (1 - area / first(area))}
  picture:    {op: overlay, in: gray, outlines: wound, colors: red}
  out1:       {op: save, in: closure, path: $output/wound.csv}
  out2:       {op: save, in: picture, path: "$output/wound/{well}_{hour}h.png"}
