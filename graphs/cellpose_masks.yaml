description: Measure the cells that Cellpose has found, under the numbers that it gave them.
params:
  # Each image lies beside its masks, as `cellpose --save_tif` leaves them.
  input: "images/{image}.tif"
  masks: "images/{image}_cp_masks.tif"
  output: out
  per: plane          # volume, for masks that were made in 3-D or stitched
  min_area: 0         # in pixels or voxels
  border: keep        # drop leaves out the cells that the image's edge cuts
  numbers: true       # whether the pictures show each cell's `label`
nodes:
  # Cellpose's own files, its flows among them, would match these paths too.
  raw:     {op: load, path: $input, exclude: ["*_cp_masks.*", "*_flows.*", "*_dP.*"]}
  masks:   {op: load, path: $masks, exclude: ["*_flows_cp_*", "*_dP_cp_*"], kind: labels, per: $per}
  cells:   {op: filter_objects, in: masks, min_area: $min_area, border: $border, renumber: false}

  # Every channel is measured, with the background still in it.
  rows:    {op: measure, in: cells, intensity: [raw], statistics: [mean, median, sum], units: true}
  totals:  {op: summarize, in: rows, columns: {count: count(), mean_area: mean(area)}}
  colour:  {op: composite, in: raw, per: $per}
  picture: {op: overlay, in: colour, outlines: cells, colors: yellow, numbers: $numbers}
  out1:    {op: save, in: rows, path: $output/cells.csv}
  out2:    {op: save, in: totals, path: $output/cell_counts.csv}
  out3:    {op: save, in: picture, path: "$output/cells/{image}.png"}
