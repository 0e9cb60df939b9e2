description: Pearson's and Manders' coefficients of two channels, for each image and each cell.
params:
  input: "images/{image}.tif"   # planes, or Z stacks, which are taken in 3-D
  output: out
  first_channel: 0    # channels count from 0
  second_channel: 1
  method: otsu        # finds where each channel has signal, for m1 and m2; or li or triangle
  # In counts above the background. Without it, the method would find signal in a blank channel.
  min_level: 50
  # The cells, in pixels. If the images show none, use only the table of images.
  cell_channel: 0     # a channel that fills them
  sigma: 4            # smoothing, enough to hide the detail inside a cell
  cell_method: li     # otsu keeps to brighter parts, and triangle reaches further
  spacing: 41         # odd; raise it if cells are cut up, lower it if neighbours stay joined
  min_area: 500
  numbers: true       # whether the pictures show each cell's `label`
nodes:
  raw:         {op: load, path: $input}
  # Each channel's background is its darkest region. Taking it away changes m1 and m2, not pearson.
  smooth:      {op: blur, in: raw, sigma: $sigma}
  background:  {op: project, in: smooth, over: [x, y, z], method: min}
  signal:      {op: math, expr: raw - background}
  first:       {op: select, in: signal, c: $first_channel}
  second:      {op: select, in: signal, c: $second_channel}
  first_mask:  {op: threshold, in: first, method: $method, min: $min_level, per: volume}
  second_mask: {op: threshold, in: second, method: $method, min: $min_level, per: volume}

  body:        {op: select, in: smooth, c: $cell_channel}
  mask:        {op: threshold, in: body, method: $cell_method, per: volume}
  apart:       {op: split, in: mask, size: $spacing, per: volume}
  cells:       {op: filter_objects, in: apart, min_area: $min_area}

  # m1 is the share of the first channel's signal that lies on the second's, and m2 the reverse.
  by_image:    {op: colocalize, in: [first, second], masks: [first_mask, second_mask], per: volume}
  by_cell:
    op: colocalize
    in: [first, second]
    masks: [first_mask, second_mask]
    objects: cells

  # The first channel is green and the second magenta, so that what they share is white.
  pair:        {op: merge, in: [first, second]}
  merged:      {op: composite, in: pair, colors: [green, magenta], per: volume}
  picture:     {op: overlay, in: merged, outlines: cells, colors: yellow, numbers: $numbers}
  out1:        {op: save, in: by_image, path: $output/colocalization_per_image.csv}
  out2:        {op: save, in: by_cell, path: $output/colocalization_per_cell.csv}
  out3:        {op: save, in: picture, path: "$output/colocalization/{image}.png"}
